"""Detectors that look along other directions than the fields' own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from detectors.arrays import Floats, Singles
from detectors.models.committee import Detector
from detectors.models.forest import Forest
from detectors.models.relations import principal_axes, project
from detectors.models.scaling import Scaling
from detectors.models.training import Training

DIRECTIONS = 64  # from which each level of an oblique tree draws one
KEPT_VARIANCE = 0.95
LEAST_VARIANCE = 1e-3  # of a component, where a field has 1


@dataclass
class Projection:
    scaling: Scaling
    directions: Singles  # (direction, field)

    def of(self, rows: Floats) -> Floats:
        """(row, direction). A missing value counts as the mean."""
        projected = np.zeros((len(self.directions), len(rows)), np.float32)
        project(self.scaling.columns(rows, missing=0), self.directions, projected)
        return projected.T.astype(np.float64, order="C")


@dataclass
class Reduced:
    """Any detector, on the principal components that hold most of the variance."""

    projection: Projection
    detector: Detector

    @classmethod
    def train(cls, training: Training, inner: Callable[[Training], Detector]) -> Self:
        variances, axes = principal_axes(training)
        projection = Projection(training.scaling, axes[-_major(variances) :].astype(np.float32))
        return cls(projection, inner(replace(training, rows=projection.of(training.rows), least_units=None)))

    def score(self, rows: Floats) -> Floats:
        return self.detector.score(self.projection.of(rows))


class ObliqueForest:
    """The extended isolation forest (Hariri, Carrasco Kind and Brunner 2019), whose cuts have random slopes."""

    @staticmethod
    def train(training: Training) -> Reduced:
        directions = np.random.default_rng(training.seed).normal(size=(DIRECTIONS, training.rows.shape[1]))
        projection = Projection(Scaling.by_deviation(training.rows), directions.astype(np.float32))
        return Reduced(projection, Forest.train(replace(training, rows=projection.of(training.rows), least_units=None)))


@dataclass
class MinorComponents:
    """The distance along the principal components in which ordinary rows hardly vary: broken correlations."""

    projection: Projection

    @classmethod
    def train(cls, training: Training) -> Self:
        variances, axes = principal_axes(training)
        minor = max(np.count_nonzero(variances <= variances.mean()), 1)
        whitened = axes[:minor] / np.sqrt(variances[:minor, None] + LEAST_VARIANCE)
        return cls(Projection(training.scaling, whitened.astype(np.float32)))

    def score(self, rows: Floats) -> Floats:
        distances: Floats = np.sqrt((self.projection.of(rows) ** 2).sum(axis=1))
        return distances


def _major(variances: Floats) -> int:
    return min(int(np.searchsorted(variances[::-1].cumsum(), KEPT_VARIANCE * variances.sum())) + 1, len(variances))
