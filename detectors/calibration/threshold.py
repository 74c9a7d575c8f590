"""The score above which to page."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Floats, kernel
from detectors.tuning import Tuning

BINS_PER_DECADE, BINS = 64, 2048
RECENT_ROWS = 512


@dataclass
class Threshold:
    """Scores are surprises in decades, so a rate of pages names a level: log10(rows for each page).

    That rises with the number of keys, as a Bonferroni correction does. For a budget or a contamination, counting what
    each level would have flagged then corrects it. The default is never corrected, so no key's faults raise it.
    """

    budget: float | None = None  # pages a second
    partitions: int = 1  # that share the budget
    contamination: float | None = None  # instead, the share of rows to flag
    fixed: float | None = None  # or the level itself
    level: float = np.inf
    steps: Floats = field(default_factory=lambda: np.zeros((2, BINS + 1)))  # running sums count incidents and rows
    rows: float = 0.0
    recent: Floats = field(default_factory=lambda: np.zeros(RECENT_ROWS))  # a ring of scores
    remembered: int = 0

    def haste(self, gap: float) -> float:
        """A row's least share of an incident's calm. To spend a budget, each must end before the next is due."""
        return 5 * self.budget / self.partitions * gap if self.budget else 0.0

    def learn(self, scores: Floats, peaks: Floats, tuning: Tuning) -> None:
        self.rows += len(scores)
        clear = self.level + tuning.most_correction
        self.remembered = _count(scores, peaks, clear, self.steps, self.recent, self.remembered)

    def adapt(self, gap: float, tuning: Tuning, *, drifting: bool) -> None:
        """Set the level, for rows `gap` seconds apart. While `drifting`, it rises above a flood of recent scores."""
        rate = (self.budget or 1 / tuning.default_interval) / self.partitions
        chance, asked = self.contamination or rate * gap, self.budget or self.contamination
        self.level = nominal = max(-np.log10(chance).item(), 0.0 if asked else tuning.least_threshold)
        allowed = chance * self.rows
        crowded = np.flatnonzero(self.steps[int(bool(self.contamination))].cumsum() > max(allowed, tuning.counted))
        if self.fixed is not None:
            self.level = float(self.fixed)
        elif asked and len(crowded):  # a level rarer than what can be counted is extrapolated along the tail
            counted = (int(crowded[-1]) + 1) / BINS_PER_DECADE + np.log10(max(tuning.counted / allowed, 1)).item()
            self.level = min(counted, nominal + tuning.most_correction)
        if drifting and self.fixed is None:
            one_in_100 = np.quantile(self.recent[: self.remembered], 0.99).item()
            if one_in_100 > self.level:
                self.level = one_in_100 + max(nominal - 2, 0)
        if self.rows * gap > tuning.default_interval and (allowed > 4 * tuning.counted or not self.budget):
            self.rows //= 2
            self.steps /= 2


@kernel
def _count(scores: Floats, peaks: Floats, clear: float, steps: Floats, recent: Floats, remembered: int) -> int:
    """A row would open an incident at any level from its key's recent peak up to its own score."""
    for row in range(len(scores)):
        own = min(int(scores[row] * BINS_PER_DECADE), BINS)
        steps[1, 0] += 1
        steps[1, own] -= 1
        if peaks[row] < scores[row] < clear:
            steps[0, min(int(peaks[row] * BINS_PER_DECADE), BINS)] += 1
            steps[0, own] -= 1
        if peaks[row] < clear:  # not part of a long incident
            recent[remembered % RECENT_ROWS] = scores[row]
            remembered += 1
    return remembered
