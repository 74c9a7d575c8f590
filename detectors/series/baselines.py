"""Each key's own normal, in shared arrays."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import HOUR, Array, Floats, Ints, lengthen, widened
from detectors.series.cells import CELL, KEY, LEVEL_ROWS, PAIR_CLIP, PEERS
from detectors.series.observe import observe
from detectors.series.rhythm import RHYTHM
from detectors.series.totals import Total
from detectors.series.views import VIEWS, Seen, Traits

MOST_RHYTHMS = 100_000
RHYTHM_ROWS, RHYTHM_AGE, RHYTHM_GAP = 64, 6 * HOUR, 1.5 * HOUR  # what a key needs to earn the memory for one
DEPENDENT = 0.05  # autocorrelation beyond chance, from which a field is a series and not independent draws
SPARSE = 0.2  # a field that moves in fewer of its rows is a series of bursts
RHYTHMIC = 0.2  # the rhythm's wins over the level, less its losses, as a share of recent rows
SPARSE_GRAIN = 0.01  # of its typical move
LEAST_STEP = 0.05  # spreads
RARITY_RESOLUTION = 2.0  # halvings; a rare value looks ever rarer as the common ones add up
INDEPENDENT_CLIP = 4.0  # spreads; the mean of a few independent draws would only echo their largest
TOTAL_STEPS, TOTAL_RESTARTS = 96, 0.02  # a field that has risen this often, and fallen so seldom, is a running total


@dataclass
class Baselines:
    """A key's slot is its row in `keys` and `cells`."""

    keyed: bool = False
    keys: Array = field(default_factory=lambda: np.zeros(0, KEY))
    cells: Array = field(default_factory=lambda: np.zeros((0, 0), CELL))  # (key, field)
    peers: Array = field(default_factory=lambda: np.zeros(0, PEERS))  # (field)
    weeks: Array = field(default_factory=lambda: np.zeros((1, 0), RHYTHM))  # (key.rhythm, field); row 0 is for none
    totals: dict[int, Total] = field(default_factory=dict)  # by field
    active_keys: int = 1
    mean_rows: float = 0.0  # of a key

    def add_field(self, *, category: bool) -> None:
        fields = len(self.peers) + 1
        self.cells, self.weeks = widened(self.cells, fields, axis=1), widened(self.weeks, fields, axis=1)
        self.peers = widened(self.peers, fields)
        self._reset_field(fields - 1)
        self.peers["least_spread"][-1] = RARITY_RESOLUTION * category

    def make_room(self, keys: int) -> None:
        lengthen(self.keys, keys)
        lengthen(self.cells, keys)

    def forget(self, slots: Ints) -> None:
        self.keys[slots] = 0
        self.cells[slots] = 0
        for total in self.totals.values():
            total.forget(slots)

    def restart_time(self) -> None:
        self.keys["time"] = 0
        self.totals = {j: Total() for j in self.totals}

    def observe(
        self, elapsed: Floats, local: Floats, slots: Ints, values: Floats, position: int, frozen: bool
    ) -> tuple[Seen, Floats]:
        """Judge each row against the rows before it, then learn it. Also gives each key's usual gap, in seconds."""
        for j, total in self.totals.items():
            values[:, j] = total.increases(elapsed, slots, values[:, j], len(self.keys))
        views, units = np.empty((*values.shape, VIEWS), np.float32), np.empty(values.shape, np.float32)
        seen, gaps = Seen(views, values, np.empty(values.shape), units), np.empty(len(slots))
        state = self.keys, self.cells, self.peers, self.weeks
        observe(elapsed, local, slots, values, self.keyed, frozen, position, *state, gaps, views, seen.expected, units)
        return seen, gaps

    def traits(self, categories: Collection[int]) -> Traits:
        peers = self.peers
        covariance, variance = (peers[name] - peers["sums"] ** 2 for name in ("products", "squares"))
        pairs = peers["pairs"] + 1
        chance = 2 * variance / np.sqrt(pairs) + 2 * PAIR_CLIP**2 / pairs  # noise, and two spikes that follow spikes
        moves = peers["ups"] + peers["downs"]
        sparse = moves < SPARSE * peers["rows"]
        dependent = (abs(covariance) > DEPENDENT * variance + chance) & ~sparse
        predictable = (peers["within"] < 0.9 * peers["spread"]) & (self.keyed | dependent)
        predictable |= self.keyed and self.mean_rows >= LEVEL_ROWS  # only a residual knows its key's habits
        rhythmic = (peers["rhythm_gain"] > RHYTHMIC) & dependent
        # Whole numbers move by one. A field that seldom moves has next to no spread, but its moves have a size.
        typical_moves = np.exp(peers["log_moves"] / np.maximum(moves, 1))
        resolutions = (moves > 0) * np.where(peers["fractions"] == 0, 1.0, sparse * SPARSE_GRAIN * typical_moves)
        resolutions[list(categories)] = RARITY_RESOLUTION
        spreads = np.maximum(peers["within"], resolutions)
        spreads = np.where(spreads > 0, spreads, 0.01 * np.where(peers["level"], abs(peers["level"]), 1))
        steps = np.where(sparse, 1, (np.maximum(peers["steps"], resolutions) / spreads).clip(LEAST_STEP, 1))
        spreads = np.ones(len(peers)) if self.keyed else spreads
        category = np.isin(np.arange(len(peers)), list(categories))
        return Traits(
            category, dependent, sparse, predictable, rhythmic, spreads, steps * spreads, resolutions, self.active_keys
        )

    def settle(self, limits: Floats, traits: Traits) -> None:
        """From now on, refuse to learn a residual outside `limits` (low and high, field) until it outlasts the hold."""
        peers = self.peers
        peers["low"], peers["high"] = limits
        peers["clip"] = np.where(traits.dependent | traits.sparse, np.inf, INDEPENDENT_CLIP)
        peers["rhythmic"], peers["least_spread"] = traits.rhythmic, traits.resolutions

    def find_totals(self, excluded: Collection[int]) -> list[int]:
        """Start again on the fields that turn out to be running totals, now learning their increases."""
        rising = (self.peers["ups"] >= TOTAL_STEPS) & (self.peers["downs"] <= TOTAL_RESTARTS * self.peers["ups"])
        found = [j for j in np.flatnonzero(rising).tolist() if j not in self.totals and j not in excluded]
        for j in found:
            self._reset_field(j)
            self.totals[j] = Total()
        return found

    def review_keys(self) -> None:
        """Count the keys, and give a rhythm to those that are busy enough to show one."""
        keys = self.keys
        self.active_keys = int(np.count_nonzero(keys["rows"]))
        self.mean_rows = float(keys["rows"].sum(dtype=np.float64)) / max(self.active_keys, 1)
        busy = (keys["rows"] >= RHYTHM_ROWS) & (keys["rows"] * keys["gap"] >= RHYTHM_AGE) & (keys["gap"] <= RHYTHM_GAP)
        earned = np.flatnonzero(busy & (keys["rhythm"] == 0))
        if len(earned):
            taken = np.zeros(MOST_RHYTHMS + 1, np.bool_)
            taken[0] = taken[keys["rhythm"]] = True
            places = np.flatnonzero(~taken)[: len(earned)]
            earned = earned[: len(places)]
            lengthen(self.weeks, int(places.max(initial=0)) + 1)
            self.weeks[places] = _blank_rhythm()
            self.weeks["origin"][places] = self.cells["anchor"][earned]
            keys["rhythm"][earned] = places

    def _reset_field(self, j: int) -> None:
        self.cells[:, j] = self.peers[j] = 0
        self.peers["low"][j], self.peers["high"][j], self.peers["clip"][j] = -np.inf, np.inf, INDEPENDENT_CLIP
        self.weeks[:, j] = _blank_rhythm()


def _blank_rhythm() -> Array:
    blank = np.zeros((), RHYTHM)
    blank["low"] = blank["high"] = blank["hours"] = np.nan
    return blank
