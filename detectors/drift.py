"""Notices when ordinary rows stop looking like the ordinary rows before them.

It watches each value's jump from its series' last few. A changed level is the baselines' to
follow, and makes one large jump. Changed noise, or a changed relation between fields, makes many.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Floats, Singles
from detectors.models.halfspace import HalfSpace
from detectors.tuning import Tuning

TREES, HEIGHT, WINDOW = 6, 6, 96
MEMORY = 256  # sampled rows over which the usual score is averaged
WARM_UP = 48


@dataclass
class Watch:
    """A CUSUM test for a lasting rise in the score that river's Half-Space Trees give to whitened steps."""

    whitening: Floats
    trees: HalfSpace
    rows: int = 0
    mean: float = 0.0
    variance: float = 0.0
    evidence: float = 0.0

    def alarms(self, steps: Floats, tuning: Tuning) -> bool:
        scores = self.trees.score_and_learn(steps @ self.whitening)
        return any(self._test(score, tuning) for score in scores if not math.isnan(score))

    def _test(self, score: float, tuning: Tuning) -> bool:
        apart = score - self.mean
        if self.rows >= WARM_UP:
            deviations = min(apart / max(math.sqrt(self.variance), 0.1), 3.0)
            self.evidence = max(self.evidence + deviations - tuning.drift_slack, 0.0)
        if self.evidence < tuning.drift_alarm / 4:  # what may be drift must not become the usual
            self.rows += 1
            rate = 1 / min(self.rows, MEMORY)
            self.mean += rate * apart
            self.variance = (1 - rate) * (self.variance + rate * apart**2)
        return self.evidence > tuning.drift_alarm


@dataclass
class DriftWatch:
    """Learns how to scale a sample of steps, watches until they drift, and starts over. So one drift is told once."""

    watch: Watch | None = None
    sample: list[Singles] = field(default_factory=list)  # not yet looked at

    def add(self, steps: Singles) -> None:
        self.sample += list(np.nan_to_num(steps[(steps == steps).any(axis=1)]))

    def drifted(self, tuning: Tuning) -> bool:
        """Whether drift shows in the rows added since the last look."""
        if len(self.sample) < (1 if self.watch else WINDOW):
            return False
        steps, self.sample = np.array(self.sample, np.float64), []
        if not self.watch:
            self.watch = Watch(_whitening(steps), HalfSpace(steps.shape[1], TREES, HEIGHT, WINDOW))
        elif self.watch.alarms(steps, tuning):
            self.watch = None
        return self.watch is None


def _whitening(steps: Floats) -> Floats:
    """The trees cut along the axes, so they only see a broken relation once it has been turned into a large value."""
    sizes = np.quantile(abs(steps), 0.9, axis=0) / 1.645
    factors = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    standard = (steps * factors).clip(-3, 3)
    variances, axes = np.linalg.eigh(standard.T @ standard / len(steps))
    doubt = steps.shape[1] / (steps.shape[1] + len(steps))  # few rows for many fields show relations that are not there
    whitening: Floats = factors[:, None] * (axes / np.sqrt((1 - doubt) * np.maximum(variances, 0) + doubt) @ axes.T)
    return whitening
