"""What each choice of `--detectors` gives: a surprise for each value, a raw score for each row, or both."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from detectors.arrays import Array, Floats, Singles
from detectors.models.relations import Relations
from detectors.models.training import Training
from detectors.options import ModelSettings
from detectors.registry import trainer
from detectors.scoring import jumps, values
from detectors.scoring.rows import RowForest, features_of
from detectors.tuning import Tuning

QUANTILES = np.array([0, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99])
DECADES = -np.log10(1 - QUANTILES)

RowScores = tuple[Floats, Floats]  # the raw score that is judged for a page, and the one that ranks ordinary rows


@dataclass
class Material:
    """What voters are trained on. It is the scorer's stored state, since training again takes milliseconds."""

    columns: Array  # of COLUMN
    rows: Floats  # (row, column)
    views: Singles
    seed: int

    @cached_property
    def relations(self) -> Relations:
        """For explanations."""
        return Relations.train(Training(self.rows, self.seed))


@dataclass
class Voter:
    of_values: Callable[[Array], Singles] | None = None  # each takes READINGs (row, field)
    of_rows: Callable[[Array], RowScores] | None = None
    knots: Floats | None = None  # the raw scores of the training rows at QUANTILES
    record: float = np.inf  # their highest raw score. What ordinary rows have reached is no reason for a page

    def rank(self, raw: Floats, most: float) -> Floats:
        """The surprise of raw scores among the training rows'. Past the last knot it rises towards `most`."""
        if self.knots is None:
            return np.zeros(len(raw))
        excess = np.maximum(raw - self.knots[-1], 0)
        beyond = excess / np.hypot(excess, self.knots[-1] - self.knots[-3])  # those two knots are a decade apart
        ranks: Floats = np.interp(raw, self.knots, DECADES) + (most - DECADES[-1]) * beyond
        return ranks


def _fitted(
    train: Callable[[Training], Callable[[Floats], RowScores]],
    material: Material | None,
    settings: ModelSettings,
    tuning: Tuning,
) -> Voter:
    if not (material and material.rows.size):
        return Voter()
    columns = material.columns
    training = Training(material.rows, material.seed, settings.trees, settings.sample_size, columns["unit"])
    score = train(training)
    raw, order = score(training.sample)
    knots = np.quantile(order, QUANTILES)
    knots += 1e-9 * (1 + abs(knots)) * np.arange(1, len(knots) + 1)  # a tie with the training rows is no surprise
    return Voter(None, lambda readings: score(features_of(columns, readings, tuning)), knots, raw.max())


def _registered(name: str, material: Material | None, settings: ModelSettings, tuning: Tuning) -> Voter:
    def train(training: Training) -> Callable[[Floats], RowScores]:
        detector = trainer(name)(training)
        return lambda rows: (raw := detector.score(rows), raw)

    return _fitted(train, material, settings, tuning)


def _forest(material: Material | None, settings: ModelSettings, tuning: Tuning) -> Voter:
    voter = _fitted(lambda training: RowForest.train(training, tuning).scores, material, settings, tuning)
    forest = values.ViewForest.train(material.views, material.seed, settings, tuning) if material else None
    voter.of_values = partial(values.surprises, forest=forest, tuning=tuning)
    return voter


def _extremes(material: Material | None, settings: ModelSettings, tuning: Tuning) -> Voter:
    return Voter(of_values=partial(values.surprises, forest=None, tuning=tuning))


def _jumps(material: Material | None, settings: ModelSettings, tuning: Tuning) -> Voter:
    return Voter(of_values=partial(jumps.surprises, tuning=tuning))


ON_READINGS = {"iforest": _forest, "extremes": _extremes, "jumps": _jumps}


def train(name: str, material: Material | None, settings: ModelSettings, tuning: Tuning) -> Voter:
    return ON_READINGS.get(name, partial(_registered, name))(material, settings, tuning)
