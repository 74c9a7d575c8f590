"""The detectors fitted to the sliding window, with their scores as surprises."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Array, Floats, Singles, kernel
from detectors.models.committee import Committee
from detectors.models.training import Training
from detectors.options import Options
from detectors.scoring.tails import PRIOR, Tails
from detectors.series.views import Traits

QUANTILES = np.array([0, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99])
DECADES = -np.log10(1 - QUANTILES)
MOST_RANK = 3.0  # a window of thousands of rows can vouch for no more; past it, only the tails' weeks can
STEADY = 8  # retrains over which the scale is averaged, so that scores compare across them
CHANCES = 1.5  # decades of surprise that a few detectors find in any row
# More, where each field's own extremes are watched too, which know it better. Most among series and
# rare counts, which leave any window's region sooner or later.
SECOND_LOOK, SERIES_CHANCES = 1.0, 10.0
FENCES = ("iqr", "pairs")
SLACK_ALONE = 2.0  # without that help, a detector whose score levels off must still be able to page
HABIT, STRETCH = 5, 3.0  # see the tails' priors; a detector's scores have only one tail, and a long one
SHORT_OF_RECORD = 0.4  # decades; so that a slow stream, whose threshold is near its record, does not page on rank alone
LEAST_ROWS = 256  # scored, before the tails are fitted
LEAST_DISTANCE = 0.5  # standard deviations; among tied values, the nearest neighbours lie at no distance at all
LEAST_RANGE = 4.0  # of a detector's scores, on the common scale


@dataclass
class Ensemble:
    """The training rows are its state. Fitting to them again takes milliseconds, and needs no pickle."""

    options: Options
    tails: Tails = field(default_factory=Tails.empty)
    training: Training | None = None
    scale: Floats = field(default_factory=lambda: np.zeros((2, 1)))
    knots: Floats = field(default_factory=lambda: np.zeros(1))  # combined scores at QUANTILES
    averaged: int = 0
    chances: Floats = field(default_factory=lambda: np.zeros(1))  # by detector
    redundant: list[int] = field(default_factory=list)  # detectors that would only repeat what the extremes find

    def __post_init__(self) -> None:
        self.tails.widen(len(self.options.fitted) + 1)  # the last is for the combined score
        if self.training:
            self.committee = Committee.train(self.training, self.options.fitted)
            self.committee.scale = self.scale

    @property
    def alone(self) -> bool:
        """Whether a fitted detector must find for itself what each field's extremes would."""
        return "extremes" not in self.options.detectors or self.options.agree > 1

    def retrain(self, rows: Floats, resolutions: Floats, seed: int, *, afresh: bool) -> None:
        if np.isnan(rows).all():
            self.training, self.averaged = None, 0
            return
        self.training = Training(rows, seed, self.options.trees, self.options.sample_size, resolutions)
        self.committee = committee = Committee.train(self.training, self.options.fitted)
        self.averaged = 1 if afresh else min(self.averaged + 1, STEADY)
        self.scale = committee.scale = self.scale + (committee.scale - self.scale) / self.averaged
        combined = np.sort(committee.combined(committee.sampled))
        self.knots = self.knots + (combined[(QUANTILES * len(combined)).astype(int)] - self.knots) / self.averaged

    def forget(self) -> None:
        self.tails = Tails.empty()
        self.tails.widen(len(self.options.fitted) + 1)

    def learn(self, scores: Singles, lessons: Array, memory_rows: float) -> None:
        self.tails.learn(scores, lessons, memory_rows)

    def refit(self, traits: Traits, trusting: bool) -> None:
        if self.tails.rows < LEAST_ROWS:
            return
        priors = np.zeros(len(self.options.fitted) + 1, PRIOR)
        priors["habit"], priors["stretch"] = HABIT + traits.keys - 1, STRETCH
        self.chances = np.full(len(self.options.fitted), CHANCES)
        if self.alone:
            priors["slack"][:-1] = SLACK_ALONE
        else:
            # Unlike a region, a relation between fields holds wherever a series wanders.
            lasting = [name == "relations" and len(traits.spreads) > 1 for name in self.options.fitted]
            wandering = (traits.dependent | traits.sparse | traits.category).mean()
            self.chances += SECOND_LOOK + wandering * np.where(lasting, SERIES_CHANCES / 3, SERIES_CHANCES)
            # The extremes know better what lies past a fence, and all that there is to know of a lone series.
            lone = wandering and len(traits.spreads) == 1
            self.redundant = [i for i, name in enumerate(self.options.fitted) if lone or name in FENCES]
        priors["least_range"], priors["graded"][-1] = LEAST_RANGE * np.append(self.scale[1], 1), True
        priors["least_range"][:-1] += [LEAST_DISTANCE * (name == "knn") for name in self.options.fitted]
        self.tails.refit(priors, trusting)

    def score(self, features: Floats, *, mild: bool) -> tuple[Floats, Floats, Singles]:
        """The surprise of the combined score, each detector's own, and the scores that the tails are to learn.

        A detector's surprise counts from its record on. With `mild`, the common scale grades it short of that,
        and redundant detectors have their say.
        """
        each = self.committee.each(features)
        combined = self.committee.combined(each)
        scores = np.empty((len(each), each.shape[1] + 1), np.float32)
        for i, column in enumerate((*each.T, combined)):
            scores[:, i] = column
        for i, name in enumerate(self.options.fitted if self.alone else ()):
            if name.endswith(("iforest", "eif")):  # how many times shorter than usual the path is, which has no ceiling
                scores[:, i] = -1 / np.log2(np.minimum(each[:, i], 1 - 1e-9))
        surprises = self.tails.most_surprising(scores, scores.shape[1], sides=1)
        _rank(combined, self.knots, self.tails.fits[0, -1]["record_surprise"] - SHORT_OF_RECORD, surprises)
        votes = np.subtract(surprises[:, :-1], self.chances, order="F")
        if mild:
            graded = DECADES[2] + (DECADES[4] - DECADES[2]) * self.committee.standard(each)
            votes = np.maximum(votes, np.minimum(graded, MOST_RANK))
        else:
            votes[:, self.redundant] = 0
        return surprises[:, -1], votes, scores


@kernel
def _rank(combined: Floats, knots: Floats, most: float, surprises: Floats) -> None:
    """Put the surprise of each combined score in the last column. It orders the rows that set no record."""
    for row in range(len(combined)):
        score, above = combined[row], 0
        for knot in knots:
            above += score > knot + 1e-9  # to equal training rows that tie, as on constant data, is no surprise
        if above == len(knots):
            rank = DECADES[-1] + (MOST_RANK - DECADES[-1]) * (score - knots[-1]) / (score - knots[-1] + 4)
        elif above:
            part = (score - knots[above - 1]) / (knots[above] - knots[above - 1])
            rank = DECADES[above - 1] + min(part, 1.0) * (DECADES[above] - DECADES[above - 1])
        else:
            rank = 0.0
        surprises[row, -1] = max(rank, min(surprises[row, -1], most))
