"""A running total, such as bytes sent since boot, says nothing. Its increase does."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Floats, Ints, kernel, widened


@dataclass
class Total:
    last: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # by key: total, time and usual gap

    def forget(self, slots: Ints) -> None:
        self.last[slots[slots < len(self.last)]] = 0

    def increases(self, elapsed: Floats, slots: Ints, totals: Floats, keys: int) -> Floats:
        """NaN for a key's first total, and for one that has restarted."""
        self.last, totals = widened(self.last, keys), totals.copy()
        _differences(elapsed, slots, self.last, totals)
        return totals


@kernel
def _differences(elapsed: Floats, slots: Ints, last: Floats, totals: Floats) -> None:
    for row in range(len(slots)):
        total, slot = totals[row], slots[row]
        if total == total:
            before, waited, gap = last[slot, 0], elapsed[row] - last[slot, 1], last[slot, 2]
            increase = total - before if last[slot, 1] and total >= before else np.nan
            totals[row] = increase * gap / waited if waited > 1.5 * gap > 0 else increase  # after lost reports
            if last[slot, 1]:
                last[slot, 2] = gap + (min(waited, 2 * gap) - gap) / 16 if gap else waited
            last[slot, 0], last[slot, 1] = total, elapsed[row]
