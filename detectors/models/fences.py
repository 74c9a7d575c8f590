"""The classic rules for one field at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Floats, Singles, kernel
from detectors.models.scaling import Scaling
from detectors.models.training import Training

TIED = 1 / 3  # deviations that stand in for the range between quartiles that are equal
LONE = 0.5  # interquartile ranges: the most that one field alone adds to a pair's score


@dataclass
class ZScore:
    """Standard deviations from the mean, in the furthest field."""

    scaling: Scaling

    @classmethod
    def train(cls, training: Training) -> Self:
        return cls(Scaling.by_deviation(training.rows))

    def score(self, rows: Floats) -> Floats:
        return self.furthest(rows)[0]

    def furthest(self, rows: Floats) -> tuple[Floats, Floats]:
        first, second = np.zeros((2, len(rows)), np.float32)
        furthest_two(self.scaling.columns(rows, missing=0), first, second)
        return first.astype(np.float64), second.astype(np.float64)


class Fences(ZScore):
    """Interquartile ranges past the nearer quartile, in the furthest field: Tukey's fences stand at 1.5 and 3."""

    @classmethod
    def train(cls, training: Training) -> Self:
        low, high = training.ordered.quantile(0.25), training.ordered.quantile(0.75)
        unit = np.where(high > low, high - low, TIED * training.deviations)
        return cls(Scaling((low + high) / 2, np.where(unit > 0, training.at_least(unit), 1.0)))

    def score(self, rows: Floats) -> Floats:
        return super().score(rows) - 0.5


class Pairs(Fences):
    """Interquartile ranges in the second furthest field. One heavy tail is a field's nature; two at once are news."""

    def score(self, rows: Floats) -> Floats:
        first, second = self.furthest(rows)
        return first if rows.shape[1] == 1 else second + first / (1 + first / LONE)


@kernel
def furthest_two(columns: Singles, first: Singles, second: Singles) -> None:
    for j in range(len(columns)):
        for row in range(len(first)):
            size = abs(columns[j, row])
            first[row], second[row] = max(first[row], size), max(second[row], min(first[row], size))
