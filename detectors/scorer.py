"""One score for a row, from the forest and from each field's own extremes."""

from dataclasses import dataclass, field

import numpy as np

from detectors import tails
from detectors.arrays import Array, Flags, Floats, Ints, kernel
from detectors.baselines import RESIDUAL, VALUE, VIEWS
from detectors.forest import Forest
from detectors.tails import Tails

LEAST_SCALE = 0.25  # of a tail, in spreads; a normal distribution's is about this
NOTABLE = 2.0  # spreads from its key's level, before a value is also held against every key's values
QUANTILES = np.array([0, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99])
DECADES = np.append(-np.log10(1 - QUANTILES), 3.0)


@dataclass
class Scores:
    total: Floats  # (row)
    forest: Floats  # (row): the forest's own score, between 0 and 1


@dataclass
class Scorer:
    """Scores are surprises in decades, so they compare across fields, keys and retrains."""

    field_tails: Tails = field(default_factory=lambda: Tails.of(VIEWS))
    forest_tails: Tails = field(default_factory=lambda: Tails.of(1))
    forest: Forest | None = None
    inputs: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # the view of each field that the forest sees
    knots: Floats = field(default_factory=lambda: np.zeros(0))  # the forest's training scores at QUANTILES

    def widen(self, fields: int) -> None:
        self.field_tails.widen(fields)
        self.forest_tails.widen(1)

    def retrain(self, rows: Floats, predictable: Flags, seed: int) -> None:
        """Fit the forest to `rows` (row, field, view): to residuals where baselines predict a field, else to values."""
        self.inputs = np.where(predictable, RESIDUAL, VALUE)
        features = self._features(rows)
        self.forest = Forest.fit(features, seed=seed)
        sample = features[:: max(len(features) // 1024, 1)]
        self.knots = np.append(np.quantile(self.forest.score(sample), QUANTILES), 1.0)

    def refit(self, units: Floats) -> None:
        """Bring what the tails have learned into force. `units` are the fields' overall spreads."""
        least_scales = np.full((len(units), VIEWS), LEAST_SCALE)
        least_scales[:, VALUE] *= units
        self.field_tails.refit(least_scales)
        self.forest_tails.refit(np.array([[0.01]]))

    def score(self, views: Floats) -> Scores:
        """NaN while warming up."""
        if self.forest is None:
            return Scores(np.full(len(views), np.nan), np.full(len(views), np.nan))
        forest = self.forest.score(self._features(views))
        total = np.interp(forest, self.knots, DECADES)
        _combine(views, self.field_tails.fits, forest, self.forest_tails.fits[0, 0], total)
        return Scores(total, forest)

    def learn(self, views: Floats, scores: Scores, wanted: Flags, memory_rows: float) -> None:
        self.field_tails.learn(views, wanted, memory_rows)
        self.forest_tails.learn(scores.forest.reshape(-1, 1, 1), wanted, memory_rows)

    def field_surprises(self, views: Floats) -> Floats:
        """Of each field (row, field) on its own."""
        surprises = np.zeros(views.shape[:2])
        _field_surprises(views, self.field_tails.fits, surprises)
        return surprises

    def _features(self, views: Floats) -> Floats:
        places: Ints = np.arange(len(self.inputs)) * views.shape[2] + self.inputs
        return views.reshape(len(views), -1).take(places, axis=1)


@kernel
def _field_surprise(views: Floats, row: int, j: int, fits: Array) -> float:
    most = 0.0
    for view in range(VIEWS):
        for side in range(2):
            sign = 1 - 2 * side
            value, fit = sign * views[row, j, view], fits[j, side, view]
            if value > fit.start and (view != VALUE or sign * views[row, j, RESIDUAL] > NOTABLE):
                most = max(most, tails.surprise(value, fit))
    return most


@kernel
def _field_surprises(views: Floats, fits: Array, surprises: Floats) -> None:
    for row in range(len(views)):
        for j in range(len(fits)):
            surprises[row, j] = _field_surprise(views, row, j, fits)


@kernel
def _combine(views: Floats, fits: Array, forest: Floats, forest_fits: Array, total: Floats) -> None:
    chances = np.log10(2 * VIEWS * len(fits))  # so many looks find something this surprising in any row
    for row in range(len(views)):
        if forest[row] > forest_fits[0].start:
            total[row] = max(total[row], tails.surprise(forest[row], forest_fits[0]))
        for j in range(len(fits)):
            total[row] = max(total[row], _field_surprise(views, row, j, fits) - chances)
