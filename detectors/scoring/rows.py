"""Detectors that look at the fields of a row together."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from detectors.arrays import Array, Floats, kernel
from detectors.calibration.tails import NORMAL_EXTREME
from detectors.models.fences import Fences
from detectors.models.forest import Forest
from detectors.models.neighbours import Neighbours
from detectors.models.relations import Relations
from detectors.models.scaling import Ordered
from detectors.models.training import Training
from detectors.tuning import Tuning
from detectors.window import Sample

# `centre` and `spread` are those of the field's values over all keys. A difference of one `unit` is never large
COLUMN = np.dtype(
    [("field", "i8"), ("on_residuals", "?"), ("centre", "f8"), ("spread", "f8"), ("unit", "f8")], align=True
)


def choose_columns(sample: Sample, tuning: Tuning) -> Array:
    """What fitted detectors see: residuals where baselines predict a field, else its values. None that is constant."""
    values = Ordered(sample.values)
    apart, errors = abs(sample.values - values.quantile(0.5)), abs(sample.errors)
    limit, counts = Ordered(apart).quantile(1 - tuning.trim), np.maximum(values.last + 1, 1)
    spreads, unexplained = (np.nansum(np.minimum(sizes, limit), axis=0) / counts for sizes in (apart, errors))
    predicted = unexplained < (1 - tuning.explained) * spreads
    with np.errstate(invalid="ignore"):
        scales = np.nan_to_num(Ordered(sample.errors / sample.residuals).quantile(0.5))
    units = (scales > 2 * unexplained) * np.where(predicted, 1, scales)  # where the scale is the field's resolution
    columns = np.rec.fromarrays((np.arange(len(counts)), predicted, values.quantile(0.5), spreads, units), COLUMN)
    return np.asarray(columns[values.quantile(1) > values.quantile(0)], COLUMN)


def features(columns: Array, values: Floats, residuals: Floats, tuning: Tuning) -> Floats:
    """(row, column), stored a column at a time, as the detectors read them."""
    found = np.empty((len(columns), len(values)))
    _features(columns, values, residuals, tuning.company, found)
    return found.T


def features_of(columns: Array, readings: Array, tuning: Tuning) -> Floats:
    return features(columns, readings["plain"], readings["residual"], tuning)


@kernel
def _features(columns: Array, values: Floats, residuals: Floats, company: float, found: Floats) -> None:
    """A large residual grows, by a factor of `company` at most, if its value is further out still among all keys."""
    for start in range(0, len(values), 64):
        for i in range(len(columns)):
            column = columns[i]
            for row in range(start, min(start + 64, len(values))):
                value, residual = values[row, column.field], residuals[row, column.field]
                if column.on_residuals and abs(residual) > NORMAL_EXTREME:
                    residual *= min(max((value - column.centre) / column.spread / residual, 1.0), company)
                found[i, row] = residual if column.on_residuals else value


@dataclass
class RowForest:
    """An isolation forest on a row's columns, its error from their linear relations, and its distance to other rows.

    Each column is first clipped to its usual range, because one far value is its own series' to report. What is left to
    isolate is joint: several fields at their ends, a broken relation, a point between clusters.
    """

    low: Floats
    high: Floats
    relations: Relations
    neighbours: Neighbours
    forest: Forest
    fences: Fences
    unclipped: Forest  # of the columns alone

    @classmethod
    def train(cls, training: Training, tuning: Tuning) -> Self:
        ordered = Ordered(training.rows)
        low, high = (
            ordered.quantile(tuning.trim),
            ordered.at(np.ceil((1 - tuning.trim) * ordered.last).astype(np.int64)),
        )
        low, high = np.where(low < high, (low, high), (ordered.quantile(0), ordered.quantile(1)))
        clipped = replace(training, rows=training.rows.clip(low, high))
        relations, neighbours = Relations.train(clipped), Neighbours.train(clipped)
        rows = np.c_[clipped.rows, relations.score(clipped.rows), neighbours.score(clipped.rows)]
        forest = Forest.fit(rows, seed=training.seed, n_trees=training.n_trees, sample_size=training.sample_size)
        return cls(low, high, relations, neighbours, forest, Fences.train(training), clipped.forest)

    def scores(self, rows: Floats) -> tuple[Floats, Floats]:
        """The joint isolation. And to rank by, that of the row as it is, with how far out two of its fields are."""
        first, second = self.fences.furthest(rows)
        if rows.shape[1] == 1:  # nothing can be joint
            return np.full(len(rows), np.nan), np.log1p(first)
        extended = np.empty((len(rows), rows.shape[1] + 2), order="F")
        clipped = rows.clip(self.low, self.high, out=extended[:, :-2])
        extended[:, -2], extended[:, -1] = self.relations.score(clipped), self.neighbours.score(clipped)
        isolation = self.forest.isolation(extended)
        return isolation, np.log(self.unclipped.isolation(rows) ** 2 * (1 + first) * (1 + second))
