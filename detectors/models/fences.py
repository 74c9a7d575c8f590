"""The classic rules for one field at a time. A row scores as its furthest field."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Floats
from detectors.models.scaling import Scaling
from detectors.models.training import Training

TIED = 1 / 3  # deviations that stand in for the range between quartiles that are equal


@dataclass
class ZScore:
    """Standard deviations from the mean."""

    scaling: Scaling

    @classmethod
    def train(cls, training: Training) -> Self:
        return cls(Scaling.by_deviation(training.rows))

    def score(self, rows: Floats) -> Floats:
        furthest: Floats = abs(self.scaling.columns(rows, missing=0)).max(axis=0).astype(np.float64)
        return furthest


class Fences(ZScore):
    """Interquartile ranges past the nearer quartile: Tukey's fences stand at 1.5 and 3."""

    @classmethod
    def train(cls, training: Training) -> Self:
        low, high = training.ordered.quantile(0.25), training.ordered.quantile(0.75)
        unit = np.where(high > low, high - low, TIED * training.deviations)
        return cls(Scaling((low + high) / 2, np.where(unit > 0, training.at_least(unit), 1.0)))

    def score(self, rows: Floats) -> Floats:
        return super().score(rows) - 0.5
