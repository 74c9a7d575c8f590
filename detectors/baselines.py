"""Each key's own normal, and the views of a value that it gives."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import HOUR, Array, Flags, Floats, Ints, kernel, widened
from detectors.patience import hold_step

# The views of one value. All but the first are in units of the key's usual spread.
VALUE, RESIDUAL, SHORT_MEAN, LONG_MEAN = range(4)
VIEWS = 4

SHORT_RATE, LONG_RATE = 1 / 4, 1 / 32
MEMORY_SECONDS, MEMORY_ROWS = 6 * HOUR, 64  # a baseline remembers whichever is longer
CLIP = 3.0  # spreads; one wild value moves a baseline no more than an ordinary large one
PEER_ROWS = 4  # the peers' spread counts as this many of the key's own rows
SETTLED = 8  # rows before a key's baseline is trusted enough to refuse a value

KEY = np.dtype([("time", "f8"), ("gap", "f8"), ("rows", "i8")], align=True)
CELL = np.dtype(
    [(name, "f8") for name in ("level", "away_level")]
    + [(name, "f4") for name in ("rows", "spread", "short", "long", "away")],
    align=True,
)
PEERS = np.dtype([(name, "f8") for name in ("rows", "level", "spread", "repeats", "within", "step")], align=True)


@dataclass
class Seen:
    """What the baselines made of some rows."""

    views: Floats  # (row, field, view); NaN where the value is missing
    expected: Floats  # (row, field)
    spread: Floats  # (row, field)
    gaps: Floats  # (row): the usual seconds between this key's rows


@dataclass
class Baselines:
    """A few numbers for each key and field, in shared arrays. A key's slot is its row in them."""

    keys: Array = field(default_factory=lambda: np.zeros(0, KEY))
    cells: Array = field(default_factory=lambda: np.zeros((0, 0), CELL))
    peers: Array = field(default_factory=lambda: np.zeros(0, PEERS))

    def widen(self, keys: int, fields: int) -> None:
        self.keys = widened(self.keys, keys)
        self.cells = widened(widened(self.cells, keys), fields, axis=1)
        self.peers = widened(self.peers, fields)

    def forget(self, slots: Ints) -> None:
        self.keys[slots] = 0
        self.cells[slots] = 0

    def predictable(self) -> Flags:
        """The fields whose baselines tell clearly more than one level for all keys and times."""
        predictable: Flags = self.peers["within"] < 0.9 * self.peers["spread"]
        return predictable

    def units(self) -> Floats:
        """Each field's spread over all keys."""
        return np.array([_usable(max(peer["spread"], peer["step"]), peer["level"]) for peer in self.peers])

    def observe(self, times: Floats, slots: Ints, values: Floats, limits: Floats) -> Seen:
        """Judge each row against the rows before it, then learn it.

        A residual outside `limits` (field, low and high) is not learned, until it outlasts the hold.
        """
        seen = Seen(
            np.empty((*values.shape, VIEWS)), np.empty(values.shape), np.empty(values.shape), np.empty(len(times))
        )
        _pace(times, slots, self.keys, seen.gaps)
        _observe(slots, seen.gaps, values, limits, self.cells, self.peers, seen.views, seen.expected, seen.spread)
        return seen


@kernel
def _usable(spread: float, level: float) -> float:
    """A field that has never varied is measured in hundredths of its level."""
    return spread or 0.01 * abs(level) or 0.01


@kernel
def _pace(times: Floats, slots: Ints, keys: Array, gaps: Floats) -> None:
    for row in range(len(times)):
        key = keys[slots[row]]
        if key.rows:
            key.gap += (max(times[row] - key.time, 0.0) - key.gap) / min(key.rows, 16)
        key.time = times[row]
        key.rows += 1
        gaps[row] = key.gap


@kernel
def _observe(
    slots: Ints,
    gaps: Floats,
    values: Floats,
    limits: Floats,
    cells: Array,
    peers: Array,
    views: Floats,
    expected: Floats,
    spreads: Floats,
) -> None:
    for row in range(len(slots)):
        least_rate = min(gaps[row] / MEMORY_SECONDS, 1 / MEMORY_ROWS)
        hold = hold_step(gaps[row])
        for j in range(values.shape[1]):
            cell, peer, value = cells[slots[row], j], peers[j], values[row, j]
            if not peer.rows and value == value:
                peer.level, peer.step = value, 0.0
            if cell.rows:
                level = cell.level
                own = cell.rows - 1
                usual = peer.within if peer.repeats >= 16 else peer.spread
                spread = (own * cell.spread + PEER_ROWS * usual) / (own + PEER_ROWS) * np.sqrt(1 + 1 / cell.rows)
            else:
                level, spread = peer.level, peer.spread
            spread = _usable(max(spread, peer.step), level)
            expected[row, j], spreads[row, j] = level, spread
            if value != value:
                for view in range(VIEWS):
                    views[row, j, view] = np.nan
                continue

            residual = (value - level) / spread
            clipped = min(max(residual, -CLIP), CLIP)
            if cell.rows >= SETTLED and not limits[j, 0] <= residual <= limits[j, 1]:
                cell.away_level += (value - cell.away_level) * (SHORT_RATE if cell.away else 1.0)
                cell.away += hold
                if cell.away >= 1:
                    cell.level, cell.away, cell.short, cell.long = cell.away_level, 0, 0, 0
            else:
                cell.away = max(cell.away - hold, 0)
                change = clipped * spread if cell.rows >= SETTLED else value - level
                peer.rows += 1
                peer_rate = max(1 / peer.rows, 1 / 4096)
                apart = (
                    value - peer.level
                    if peer.rows < 64
                    else min(max(value - peer.level, -8 * peer.spread), 8 * peer.spread)
                )
                peer.level += peer_rate * apart
                peer.spread += peer_rate * (1.25 * abs(apart) - peer.spread)
                if cell.rows:
                    size = 1.25 * abs(change) / np.sqrt(1 + 1 / cell.rows)
                    cell.spread += max(1 / cell.rows, least_rate) * (size - cell.spread)
                    peer.repeats += 1
                    peer.within += max(1 / peer.repeats, 1 / 4096) * (size - peer.within)
                    cell.short += SHORT_RATE * (clipped - cell.short)
                    cell.long += LONG_RATE * (clipped - cell.long)
                    if value != level and not peer.step and value == np.floor(value):
                        peer.step = 1.0
                cell.rows += 1
                cell.level = level + max(1 / cell.rows, least_rate) * change
            views[row, j, VALUE] = value
            views[row, j, RESIDUAL] = residual
            views[row, j, SHORT_MEAN] = cell.short * np.sqrt(2 / SHORT_RATE - 1)
            views[row, j, LONG_MEAN] = cell.long * np.sqrt(2 / LONG_RATE - 1)
