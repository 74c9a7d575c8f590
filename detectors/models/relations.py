"""Each field against what the other fields predict, which finds ordinary values in a broken relation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Floats, Singles, kernel
from detectors.models.scaling import Scaling
from detectors.models.training import Training

RIDGE = 0.005  # of a field's variance: no relation is trusted to be more exact
SWEEPS = 8  # that settle the missing values of a row on what its other values predict


@dataclass
class Relations:
    """Scores the largest error of any field's linear regression on the others, in standard deviations."""

    scaling: Scaling
    weights: Singles  # (field, field): the precision matrix, each row scaled to give a standardised error

    @classmethod
    def train(cls, training: Training) -> Self:
        variances, axes = principal_axes(training)
        # With few rows for each field, chance alone makes relations look exact.
        ridge = RIDGE + (len(axes) / len(training.core)) ** 2
        precision = axes.T / (variances + ridge) @ axes
        return cls(training.scaling, (precision / np.sqrt(precision.diagonal())[:, None]).astype(np.float32))

    def score(self, rows: Floats) -> Floats:
        largest: Floats = abs(self.errors(rows)).max(axis=0).astype(np.float64)
        return largest

    def errors(self, rows: Floats) -> Singles:
        """(field, row)"""
        columns = self.scaling.columns(rows)
        errors = np.zeros_like(columns)
        if np.isnan(columns).any():
            fill_missing(columns, self.weights)
        project(columns, self.weights, errors)
        return errors

    @property
    def spreads(self) -> Floats:
        """Of each field given the others, in its own units."""
        spreads: Floats = self.scaling.unit / self.weights.diagonal()
        return spreads


def principal_axes(training: Training) -> tuple[Floats, Floats]:
    """The variances, smallest first, and the axes (axis, field) of the standardised core."""
    columns = training.scaling.columns(training.core).astype(np.float64)
    present, filled = (columns == columns).astype(np.float64), np.nan_to_num(columns)
    covariance = filled @ filled.T / np.maximum(present @ present.T, 1)
    np.fill_diagonal(covariance, 1)  # a field that varies by less than its unit is not trusted to keep to that
    variances, axes = np.linalg.eigh(covariance)
    return np.maximum(variances, 0), np.ascontiguousarray(axes.T)


@kernel
def fill_missing(columns: Singles, weights: Singles) -> None:
    fields, rows = columns.shape
    missing = np.empty(fields, np.int64)
    for row in range(rows):
        count = 0
        for j in range(fields):
            if columns[j, row] != columns[j, row]:
                columns[j, row], missing[count], count = 0, j, count + 1
        for visit in range(SWEEPS * count):
            j, error = missing[visit % count], 0.0
            for other in range(fields):
                error += weights[j, other] * columns[other, row]
            columns[j, row] -= error / weights[j, j]


@kernel
def project(columns: Singles, weights: Singles, projected: Singles) -> None:
    """Add `weights @ columns`, summed in an order that does not depend on the number of rows, as BLAS's does."""
    for start in range(0, columns.shape[1], 256):
        for i in range(len(weights)):
            total = projected[i, start : start + 256]
            for j in range(len(columns)):
                column, weight = columns[j, start : start + 256], weights[i, j]
                for row in range(len(total)):
                    total[row] += weight * column[row]
