"""Notices when ordinary rows stop looking like the ordinary rows before them."""

import math
from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Floats, Singles
from detectors.models.halfspace import HalfSpace

TREES, HEIGHT, WINDOW = 8, 6, 96
SLACK, ALARM = 0.5, 16.0  # of the CUSUM test, in standard deviations of the score
MEMORY = 256  # sampled rows over which the usual score is averaged
WARM_UP = 48


@dataclass
class DriftWatch:
    """A CUSUM test for a lasting rise in the score that Half-Space Trees give to a sample of rows."""

    trees: HalfSpace | None = None
    sample: list[Singles] = field(default_factory=list)  # not yet looked at
    rows: int = 0
    mean: float = 0.0
    variance: float = 0.0
    evidence: float = 0.0
    resting: int = 0

    def add(self, residuals: Singles) -> None:
        self.sample += list(residuals)

    def watch(self, spreads: Floats) -> bool:
        """Whether drift shows in the rows added since the last look. One drift is reported once."""
        self.trees = self.trees or HalfSpace(len(spreads), TREES, HEIGHT, WINDOW)
        standard, self.sample, drifted = np.reshape(self.sample, (-1, len(spreads))) / spreads, [], False
        for score in self.trees.score_and_learn(standard):
            if self.resting:
                self.resting -= 1
            elif not math.isnan(score):
                drifted |= self._test(score)
        return drifted

    def _test(self, score: float) -> bool:
        apart = score - self.mean
        if self.rows >= WARM_UP:
            deviations = min(apart / max(math.sqrt(self.variance), 0.1), 3.0)
            self.evidence = max(self.evidence + deviations - SLACK, 0.0)
        if self.evidence > ALARM:
            # The trees need two windows until their reference holds only rows from after the drift.
            self.rows, self.evidence, self.resting = 0, 0.0, 2 * WINDOW
            return True
        self.rows += 1
        rate = 1 / min(self.rows, MEMORY)
        self.mean += rate * apart
        self.variance = (1 - rate) * (self.variance + rate * apart**2)
        return False
