"""An isolation forest (Liu, Ting and Zhou 2008) that also sees beyond its training data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from detectors.arrays import Array, Floats, Ints, Singles
from detectors.models import trees
from detectors.models.scaling import Scaling

if TYPE_CHECKING:
    from detectors.models.training import Training

SCREENED = 0.98  # the share of training rows that the fast, plain walk settles alone


@dataclass
class Forest:
    """Scores lie between 0 and 1. NaN marks a missing value, which is never a reason for a high score."""

    scaling: Scaling
    low: Singles
    high: Singles
    fields: Ints
    nodes: Array
    cuts: Singles
    lengths: Singles
    usual_total: float
    screen: float = 0.0

    @classmethod
    def train(cls, training: "Training") -> "Forest":
        return training.forest

    @classmethod
    def fit(cls, rows: Floats, *, seed: int = 0, n_trees: int = 100, sample_size: int = 256) -> Self:
        """Grow a forest on `rows` (row, field)."""
        rng = np.random.default_rng(seed)
        size = min(sample_size, len(rows))
        depth = max((size - 1).bit_length(), trees.SELECTED_LEVELS)
        scaling = Scaling.by_range(rows)
        columns = scaling.columns(rows)

        # A tree's sample is a stretch of one shuffle: no row twice, at a fraction of the cost of a draw per tree.
        shuffled = np.tile(rng.permutation(len(rows)), 2)
        starts = rng.integers(len(rows), size=n_trees)
        draws, cuts = rng.random((n_trees, depth, trees.TRIES, 2)), rng.random((n_trees, 1 << depth))
        fields, nodes = np.zeros((n_trees, depth), np.int64), np.zeros((n_trees, 2 << depth), trees.NODE)
        for tree, start in enumerate(starts):
            trees.grow(columns, shuffled[start : start + size], draws[tree], cuts[tree], fields[tree], nodes[tree])

        unbuilt, lengths = _unbuilt_lengths(size), np.zeros(nodes.shape, np.float32)
        trees.leaf_lengths(nodes, unbuilt, lengths)
        low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
        usual_total = n_trees * max(unbuilt[size].item(), 1.0)
        forest = cls(scaling, low, high, fields, nodes, nodes["cut"].copy(), lengths, usual_total)
        totals = np.sort(forest._plain_totals(scaling.columns(rows[shuffled[:512]], missing=0)))
        forest.screen = float(totals[int((1 - SCREENED) * len(totals))])
        return forest

    def plain_score(self, rows: Floats) -> Floats:
        """The published score, which is the same for twice the training maximum as for 2,000 times."""
        return self._score(self._plain_totals(self.scaling.columns(rows, missing=0)))

    def score(self, rows: Floats) -> Floats:
        """Like `plain_score`, but it keeps rising with a row's distance from the training data."""
        columns = self.scaling.columns(rows, missing=0)  # the training median
        totals, inside = self._plain_totals(columns), np.ones(len(rows), np.float32)
        trees.staying_inside(columns, self.low, self.high, inside)
        odd = np.flatnonzero((totals < self.screen) | (inside < 1))
        if len(odd):
            exact = np.zeros(len(odd), np.float32)
            trees.open_lengths(self.scaling.columns(rows[odd]), self.fields, self.nodes, self.lengths, exact)
            # A tree looks at few fields, and never at a constant one, so the box around all gets the first cut.
            totals[odd] = exact * inside[odd]
        return self._score(totals)

    def _plain_totals(self, columns: Singles) -> Singles:
        totals = np.zeros(columns.shape[1], np.float32)
        trees.plain_lengths(columns, self.fields, self.cuts, self.lengths, totals)
        return totals

    def _score(self, totals: Singles) -> Floats:
        return np.exp2(totals.astype(np.float64) / -self.usual_total)


def _unbuilt_lengths(most: int) -> Floats:
    """The mean path length in a tree of 0 to `most` rows."""
    sizes = np.arange(1, most + 1)
    return np.concatenate(([0.0], 2 * np.cumsum(1 / sizes) - 2))
