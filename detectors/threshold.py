"""The score above which to page."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import DAY, Array, Floats, kernel
from detectors.incidents import Lesson

DEFAULT_RATE = 1 / (30 * DAY)
LOWEST_DEFAULT = 3.0  # however slow the stream, one row in a thousand is not yet a page
BINS_PER_DECADE, BINS = 64, 2048
ENOUGH = 16  # incidents whose count is trusted; rarer levels are extrapolated along the tail
FLOOD = 100  # incidents in memory, from which the default threshold rises; fewer may well all be real
CLEAR = 2.0  # decades above its nominal level that the threshold may rise: what lies beyond is never ordinary
MEMORY = 28 * DAY
RECENT_ROWS = 512


@dataclass
class Threshold:
    """Scores are surprises in decades, so a rate of pages names a level. Counting the incidents that
    each level would have opened then corrects for what the scores' own model got wrong.
    """

    budget: float | None = None  # pages a second; without one, the threshold only ever errs on the quiet side
    partitions: int = 1  # that share the budget
    contamination: float | None = None  # instead, the share of rows to flag
    fixed: float | None = None  # or the level itself
    level: float = np.inf
    steps: Floats = field(default_factory=lambda: np.zeros((2, BINS + 1)))  # running sums count incidents and rows
    rows: float = 0.0
    recent: Floats = field(default_factory=lambda: np.zeros(RECENT_ROWS))  # a ring of scores, less held incidents
    remembered: int = 0

    @property
    def rate(self) -> float:
        """This partition's pages a second."""
        return (self.budget or DEFAULT_RATE) / self.partitions

    def learn(self, scores: Floats, peaks: Floats, lessons: Array) -> None:
        self.rows += len(scores)
        self.remembered = _count(scores, peaks, lessons, self.level + CLEAR, self.steps, self.recent, self.remembered)

    def adapt(self, gap: float, *, drifting: bool) -> None:
        """Set the level, for rows `gap` seconds apart. While `drifting`, recent scores are trusted over history."""
        chance = self.contamination or self.rate * gap  # of a row opening an incident, or being flagged
        asked = self.budget or self.contamination
        nominal = max(-np.log10(chance).item(), 0.0 if asked else LOWEST_DEFAULT)
        allowed = chance * self.rows
        crowded = np.flatnonzero(
            self.steps[int(bool(self.contamination))].cumsum() > max(allowed, ENOUGH if asked else FLOOD)
        )
        counted = (int(crowded[-1]) + 1) / BINS_PER_DECADE if len(crowded) else None
        if self.fixed is not None or counted is None:
            self.level = nominal if self.fixed is None else self.fixed
        elif asked:
            self.level = min(counted + np.log10(max(ENOUGH / allowed, 1)).item(), nominal + CLEAR)
        else:
            self.level = min(max(counted, nominal), nominal + CLEAR)
        if drifting and self.fixed is None:
            one_in_100 = np.quantile(self.recent[: self.remembered], 0.99).item()
            if one_in_100 > self.level:  # a flood, which no budget allows
                self.level = one_in_100 + max(nominal - 2, 0)
        if self.rows * gap > MEMORY and (allowed > 4 * ENOUGH or not self.budget):
            self.rows //= 2
            self.steps /= 2


@kernel
def _count(
    scores: Floats, peaks: Floats, lessons: Array, clear: float, steps: Floats, recent: Floats, remembered: int
) -> int:
    """A row would open an incident at any level from its key's recent peak up to its own score."""
    for row in range(len(scores)):
        own = min(int(scores[row] * BINS_PER_DECADE), BINS)
        steps[1, 0] += 1
        steps[1, own] -= 1
        if peaks[row] < scores[row] < clear:
            steps[0, min(int(peaks[row] * BINS_PER_DECADE), BINS)] += 1
            steps[0, own] -= 1
        if lessons[row] != Lesson.HELD.value:
            recent[remembered % RECENT_ROWS] = scores[row]
            remembered += 1
    return remembered
