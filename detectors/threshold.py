"""The score above which to page, set by a budget of false pages."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import DAY, Floats

DEFAULT_RATE = 1 / (30 * DAY)
LOWEST_DEFAULT = 3.0  # however slow the stream, one row in a thousand is not yet a page
BINS_PER_DECADE, BINS = 16, 512
ENOUGH = 16  # incidents whose count is trusted; rarer levels are extrapolated along the tail
CLEAR = 2.0  # decades above its nominal level that the threshold may rise: what lies beyond is never ordinary
MEMORY = 28 * DAY
RECENT_ROWS = 1024


@dataclass
class Threshold:
    """Scores are surprises in decades, so a budget names a level. Counting the incidents that
    each level would have opened then corrects for what the scores' own model got wrong.
    """

    budget: float | None  # pages a second; without one, the threshold only ever errs on the quiet side
    partitions: int = 1  # that share it
    level: float = np.inf
    steps: Floats = field(default_factory=lambda: np.zeros(BINS + 1))  # their running sum counts incidents by level
    rows: float = 0.0
    seconds: float = 0.0
    recent: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def rate(self) -> float:
        """This partition's pages a second."""
        return (self.budget or DEFAULT_RATE) / self.partitions

    def nominal(self, gap: float) -> float:
        """The level that spends the budget if scores are exact, for rows `gap` seconds apart."""
        level = -np.log10(self.rate * gap).item()
        return max(level, 0.0 if self.budget else LOWEST_DEFAULT)

    def learn(self, scores: Floats, peaks: Floats) -> None:
        """A row would open an incident at any level from its key's recent peak up to its own score."""
        opens = (scores > peaks) & (scores < self.level + CLEAR)
        self.rows += len(scores)
        # Counted per row and in order, so that the sums round alike in any batching.
        np.add.at(self.steps, _bin(peaks[opens]), 1.0)
        np.add.at(self.steps, _bin(scores[opens]), -1.0)

    def remember(self, ordinary_scores: Floats) -> None:
        self.recent = np.concatenate((self.recent, ordinary_scores))[-RECENT_ROWS:]

    def adapt(self, gap: float, *, drifting: bool) -> None:
        """Set the level. While `drifting`, the recent scores are trusted over the model's history."""
        nominal = self.nominal(gap)
        allowed = self.rate * gap * self.rows
        incidents = np.cumsum(self.steps)
        crowded = np.flatnonzero(incidents > max(allowed, ENOUGH))
        self.level = nominal
        if len(crowded):
            counted = (crowded[-1] + 1) / BINS_PER_DECADE + np.log10(max(ENOUGH / allowed, 1))
            self.level = min(max(float(counted), 0.0 if self.budget else nominal), nominal + CLEAR)
        if drifting and len(self.recent):
            one_in_10, one_in_100 = np.quantile(self.recent, (0.9, 0.99))
            self.level = max(self.level, float(one_in_100 + (one_in_100 - one_in_10) * (nominal - 2)))
        if self.rows * gap > MEMORY and allowed > 4 * ENOUGH:
            self.rows /= 2
            self.steps /= 2


def _bin(scores: Floats) -> np.ndarray:
    return np.minimum(scores * BINS_PER_DECADE, BINS).astype(np.int64)
