"""Each key's own normal, in shared arrays."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import HOUR, Array, Flags, Floats, Ints, kernel, lengthen, widened
from detectors.series.cells import CELL, KEY, LEVEL_ROWS, PAIR_CLIP, PEERS
from detectors.series.habits import HABIT
from detectors.series.observe import observe
from detectors.series.rhythm import RHYTHM, blank_rhythm
from detectors.series.totals import Total
from detectors.series.views import VIEWS, Seen, Traits

MOST_RHYTHMS = 100_000
RHYTHM_ROWS, RHYTHM_AGE, RHYTHM_GAP = 64, 6 * HOUR, 1.5 * HOUR  # what a key needs to earn the memory for one
HABIT_ROWS = LEVEL_ROWS // 2  # likewise; early, so that a review comes before bursts begin to count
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
    habits: Array = field(default_factory=lambda: np.zeros((1, 0), HABIT))  # (key.habits, field), likewise
    totals: dict[int, Total] = field(default_factory=dict)  # by field
    active_keys: int = 1
    mean_rows: float = 0.0  # of a key

    def add_field(self, *, category: bool) -> None:
        fields = len(self.peers) + 1
        self.cells, self.weeks, self.habits = (
            widened(a, fields, axis=1) for a in (self.cells, self.weeks, self.habits)
        )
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
        state = self.keys, self.cells, self.peers, self.weeks, self.habits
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
        """Count the keys, and give a rhythm and habits to those that are busy enough to show them."""
        wants_rhythm, wants_habits = np.zeros((2, len(self.keys)), np.bool_)
        self.active_keys, rows = _review(self.keys, wants_rhythm, wants_habits)
        self.mean_rows = rows / max(self.active_keys, 1)
        earned, places = _grant(self.keys["rhythm"], wants_rhythm, self.weeks, MOST_RHYTHMS)
        self.weeks[places] = blank_rhythm()
        self.weeks["origin"][places] = self.cells["anchor"][earned]
        _, places = _grant(self.keys["habits"], wants_habits & self.keyed, self.habits, len(self.keys))
        self.habits[places] = 0

    def _reset_field(self, j: int) -> None:
        self.cells[:, j] = self.habits[:, j] = self.peers[j] = 0
        self.peers["low"][j], self.peers["high"][j], self.peers["clip"][j] = -np.inf, np.inf, INDEPENDENT_CLIP
        self.weeks[:, j] = blank_rhythm()


@kernel
def _review(keys: Array, wants_rhythm: Flags, wants_habits: Flags) -> tuple[int, float]:
    """Returns the number of keys, and of their rows."""
    active, rows = 0, 0.0
    for slot in range(len(keys)):
        key = keys[slot]
        active, rows = active + (key.rows > 0), rows + key.rows
        steady = key.rows >= RHYTHM_ROWS and key.rows * key.gap >= RHYTHM_AGE and key.gap <= RHYTHM_GAP
        wants_rhythm[slot], wants_habits[slot] = steady and not key.rhythm, key.rows >= HABIT_ROWS and not key.habits
    return active, rows


def _grant(held: Array, wanted: Flags, table: Array, most: int) -> tuple[Ints, Ints]:
    """Give the `wanted` keys a free row each of `table`, and note it in `held`. Returns the keys and their rows."""
    if not len(earned := np.flatnonzero(wanted)):
        return earned, earned
    taken = np.zeros(most + 1, np.bool_)
    taken[0] = taken[held] = True
    places = np.flatnonzero(~taken)[: len(earned)]
    earned = earned[: len(places)]
    lengthen(table, int(places.max(initial=0)) + 1)
    held[earned] = places
    return earned, places
