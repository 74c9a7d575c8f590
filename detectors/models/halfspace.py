"""river's Half-Space Trees (Tan, Ting and Liu 2011) on arrays, with state that is plain data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from detectors.arrays import Array, Floats, Ints
from detectors.models.scaling import Scaling
from detectors.models.training import Training


@dataclass
class Masses:
    """All that the trees have learned. Their shape follows from the settings and the seed."""

    n_fields: int
    n_trees: int
    height: int
    window: int
    masses: Ints
    counter: int
    first_window: bool


class HalfSpace:
    def __init__(self, n_fields: int, n_trees: int, height: int, window: int) -> None:
        self.n_fields = n_fields
        self.trees = _trees(n_trees=n_trees, height=height, window_size=window, seed=0)
        self.trees.learn_one(dict.fromkeys(range(n_fields), 0.5))  # river builds its trees on the first row

    def score_and_learn(self, rows: Floats) -> Iterator[float]:
        """Each row's score before it is learned, in nats; NaN until the first window is full."""
        for features in _squashed(rows):
            score = self.trees.score_one(features)
            warm = not self.trees._first_window
            self.trees.learn_one(features)
            yield -np.log1p(-score).item() if warm else np.nan

    def save(self) -> Masses:
        trees = self.trees
        masses = np.array([(node.l_mass, node.r_mass) for node in self._nodes()], np.int64)
        return Masses(
            self.n_fields, trees.n_trees, trees.height, trees.window_size, masses, trees.counter, trees._first_window
        )

    @classmethod
    def restore(cls, saved: Masses) -> Self:
        restored = cls(saved.n_fields, saved.n_trees, saved.height, saved.window)
        for node, (latest, reference) in zip(restored._nodes(), saved.masses.tolist(), strict=True):
            node.l_mass, node.r_mass = latest, reference
        restored.trees.counter, restored.trees._first_window = saved.counter, saved.first_window
        return restored

    def _nodes(self) -> list[Any]:
        return [node for tree in self.trees.trees for node in tree.iter_dfs()]


@dataclass
class HalfSpaceScorer:
    """The trees as a detector, with the training rows as their reference window."""

    scaling: Scaling
    trees: Any

    @classmethod
    def train(cls, training: Training) -> Self:
        trees = _trees(n_trees=25, window_size=len(training.sample), seed=training.seed)
        for features in _squashed(training.scaling.columns(training.sample).T):
            trees.learn_one(features)
        return cls(training.scaling, trees)

    def score(self, rows: Floats) -> Floats:
        return -np.log1p(-np.fromiter(map(self.trees.score_one, _squashed(self.scaling.columns(rows).T)), np.float64))


def _trees(**parameters: Any) -> Any:
    from river.anomaly import HalfSpaceTrees  # here, because river imports scipy.stats, which is slow

    return HalfSpaceTrees(**parameters)


def _squashed(standard: Array) -> list[dict[int, float]]:
    """The trees only cut between 0 and 1, which here spans four standard deviations either way."""
    return [dict(enumerate(row)) for row in (0.5 + np.nan_to_num(standard).clip(-4, 4) / 8).tolist()]
