"""Combines the four views of a value into its surprise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Array, Floats, Ints, Record, Singles, inlined, kernel
from detectors.baseline.views import VIEWS
from detectors.calibration.tails import AT_EXTREME
from detectors.models.forest import Forest
from detectors.options import ModelSettings
from detectors.tuning import Tuning

DIAGONAL = np.r_[0:12:0.25, 12:49:4]  # decades


@dataclass
class ViewForest:
    """An isolation forest on the views' surprises, shared by all series.

    Its result is the surprise s for which a value with every view at s would be as isolated. So it is in decades,
    whatever the training sample was.
    """

    forest: Forest
    isolations: Floats  # the logarithms of those of the DIAGONAL

    @classmethod
    def train(cls, views: Singles, seed: int, settings: ModelSettings, tuning: Tuning) -> Self:
        """Surprises are capped, so that no series' incidents widen what is ordinary. Two rows span that range."""
        rows = np.r_[np.minimum(views, tuning.most_rank), np.outer((0, tuning.most_rank), np.ones(VIEWS))]
        forest = Forest.fit(rows, seed=seed, n_trees=settings.trees, sample_size=settings.sample_size)
        new = cls(forest, DIAGONAL)
        new.isolations = np.maximum.accumulate(new._isolation(np.outer(DIAGONAL, np.ones(VIEWS))))
        return new

    def surprises(self, views: Floats) -> Floats:
        beyond = np.maximum(views.max(axis=1) - DIAGONAL[-1], 0)
        combined: Floats = np.interp(self._isolation(views - beyond[:, None]), self.isolations, DIAGONAL) + beyond
        return combined.clip(views.min(axis=1), views.max(axis=1))

    def _isolation(self, views: Floats) -> Floats:
        return np.log(self.forest.isolation(views))


def surprises(readings: Array, forest: ViewForest | None, tuning: Tuning) -> Singles:
    """(row, field); 0 for ordinary values. With no forest, the views are combined by their mean."""
    places, corrections = np.empty(readings.size, np.int64), np.empty(readings.size)
    count = _candidates(readings, tuning.packed, forest is not None, places, corrections)
    found = np.zeros(readings.shape, np.float32)
    if count:
        chosen = readings.reshape(-1)[places[:count]]
        views = chosen["surprises"].astype(np.float64)
        combined = forest.surprises(views) if forest else views.mean(axis=1)
        found.reshape(-1)[places[:count]] = np.maximum(combined, chosen["stuck"]) - corrections[:count]
    return found


@inlined
def crowd(readings: Array, row: int, tuning: Record) -> tuple[int, int]:
    """How many of a row's fields are judged, and how many have had a large burst."""
    judged = bursty = 0
    for j in range(readings.shape[1]):
        judged += readings[row, j].residual == readings[row, j].residual
        bursty += readings[row, j].precedent > tuning.large
    return judged, bursty


@kernel
def _candidates(readings: Array, tunings: Array, screened: bool, places: Ints, corrections: Floats) -> int:
    """Finds the values worth combining, and the decades to take off each for the company that it is in.

    That is a Bonferroni correction for the row's k fields, which are correlated and count as sqrt(k), less its key's
    weight. Where many fields of a key have had large bursts, one more in one field is expected, so it must also go well
    past that field's own precedent.
    """
    tuning, count, fields = tunings[0], 0, readings.shape[1]
    for row in range(len(readings)):
        first = count
        for j in range(fields):
            reading = readings[row, j]
            most = reading.stuck
            for view in range(VIEWS):
                most = max(most, reading.surprises[view])
            places[count] = row * fields + j
            count += most > AT_EXTREME + (tuning.most_rank - AT_EXTREME) * screened
        judged, bursty = crowd(readings, row, tuning) if count > first else (0, 0)
        for i in range(first, count):
            reading = readings[row, places[i] - row * fields]
            others = bursty - (reading.precedent > tuning.large)
            share = others**2 / (others**2 + tuning.crowd**2)
            corrections[i] = (
                np.log10(np.sqrt(max(judged, 1)) * (1 + others))
                - reading.weight
                + share * (max(reading.precedent - AT_EXTREME, 0.0) + tuning.large)
            )
    return count
