"""river's Half-Space Trees (Tan, Ting and Liu 2011) on arrays, with state that is plain data."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from detectors.arrays import Array, Floats
from detectors.models.scaling import Scaling
from detectors.models.training import Training


@dataclass
class HalfSpace:
    """The trees count the rows of the last full window and of the current one, so those rows are their whole state."""

    n_fields: int
    n_trees: int
    height: int
    window: int
    rows: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # (row, field)

    def score_and_learn(self, rows: Floats) -> Floats:
        """Each row's score before it is learned, in nats; NaN until the first window is full."""
        scores, seen = np.full(len(rows), np.nan), np.r_[self.rows.reshape(-1, self.n_fields), rows]
        if len(seen) > self.window:
            for i, features in enumerate(_squashed(rows)):
                if len(self.rows) + i >= self.window:
                    scores[i] = -np.log1p(-self._trees.score_one(features))
                self._trees.learn_one(features)
        self.rows = seen[-(self.window + len(seen) % self.window) :]
        return scores

    @cached_property
    def _trees(self) -> Any:
        trees = _new_trees(n_trees=self.n_trees, height=self.height, window_size=self.window, seed=0)
        for features in _squashed(self.rows):
            trees.learn_one(features)
        return trees


@dataclass
class HalfSpaceScorer:
    """The trees as a detector, with the training rows as their reference window."""

    scaling: Scaling
    trees: Any

    @classmethod
    def train(cls, training: Training) -> Self:
        trees = _new_trees(n_trees=25, window_size=len(training.sample), seed=training.seed)
        for features in _squashed(training.scaling.columns(training.sample).T):
            trees.learn_one(features)
        return cls(training.scaling, trees)

    def score(self, rows: Floats) -> Floats:
        return -np.log1p(-np.fromiter(map(self.trees.score_one, _squashed(self.scaling.columns(rows).T)), np.float64))


def _new_trees(**parameters: Any) -> Any:
    from river.anomaly import HalfSpaceTrees  # here, because river imports scipy.stats, which is slow

    return HalfSpaceTrees(**parameters)


def _squashed(standard: Array) -> list[dict[int, float]]:
    """The trees only cut between 0 and 1, which here spans four standard deviations either way."""
    return [dict(enumerate(row)) for row in (0.5 + np.nan_to_num(standard).clip(-4, 4) / 8).tolist()]
