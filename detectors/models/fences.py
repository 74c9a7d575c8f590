"""The classic rules for one field at a time. A row scores as its furthest field."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Floats
from detectors.models.scaling import Scaling
from detectors.models.training import Training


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
        with warnings.catch_warnings(action="ignore"):  # of fields with no value
            low, high = np.nanquantile(training.rows, (0.25, 0.75), axis=0)
        return cls(
            Scaling((low + high) / 2, np.where(high > low, high - low, Scaling.by_deviation(training.rows).unit))
        )

    def score(self, rows: Floats) -> Floats:
        return super().score(rows) - 0.5
