"""An isolation forest (Liu, Ting and Zhou 2008) that also sees beyond its training data."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from detectors.arrays import Array, Floats, Ints, Singles
from detectors.models import trees
from detectors.models.scaling import Scaling

if TYPE_CHECKING:
    from detectors.models.training import Training

# Cheap first, and costly for the few: the share of training rows that each step settles.
FIRST_TREES, SETTLED_BY_FIRST = 1 / 6, 0.85  # a sixth of the trees
SETTLED_BY_ALL = 0.99  # all trees, by the plain walk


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
    screens: tuple[float, float] = (0.0, 0.0)  # the path lengths under which a row goes on to the next step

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
        shuffled = np.tile(rng.permutation(len(rows)).astype(np.uint32), 2)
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
        sample = scaling.columns(rows[shuffled[:256]], missing=0)
        first, rest = (forest._plain_totals(sample, which) for which in forest._steps())
        forest.screens = _quantile(first, 1 - SETTLED_BY_FIRST), _quantile(first + rest, 1 - SETTLED_BY_ALL)
        return forest

    def widen(self, margins: Floats) -> None:
        """Count a row within `margins` (field) of the training range as inside it."""
        self.low -= margins / self.scaling.unit
        self.high += margins / self.scaling.unit

    def plain_score(self, rows: Floats) -> Floats:
        """The published score, which is the same for twice the training maximum as for 2,000 times."""
        return self._score(self._plain_totals(self.scaling.columns(rows, missing=0), slice(None)))

    def score(self, rows: Floats) -> Floats:
        """Like `plain_score`, but it keeps rising with a row's distance from the training data."""
        columns = self.scaling.columns(rows, missing=0)  # the training median
        first, rest = self._steps()
        early, inside = self._plain_totals(columns, first), np.ones(len(rows), np.float32)
        trees.staying_inside(columns, self.low, self.high, inside)
        totals, unsettled = early * np.float32(len(self.fields) / first.stop), np.flatnonzero(early < self.screens[0])
        if len(unsettled):
            totals[unsettled] = early[unsettled] + self._plain_totals(columns.take(unsettled, axis=1), rest)
        odd = np.flatnonzero((totals < self.screens[1]) | (inside < 1))
        if len(odd):
            exact = np.zeros(len(odd), np.float32)
            trees.open_lengths(self.scaling.columns(rows[odd]), self.fields, self.nodes, self.lengths, exact)
            # A tree looks at few fields, and never at a constant one, so the box around all gets the first cut.
            totals[odd] = exact * inside[odd]
        return self._score(totals)

    def _steps(self) -> tuple[slice, slice]:
        first = math.ceil(FIRST_TREES * len(self.fields))
        return slice(first), slice(first, None)

    def _plain_totals(self, columns: Singles, which: slice) -> Singles:
        totals = np.zeros(columns.shape[1], np.float32)
        trees.plain_lengths(columns, self.fields[which], self.cuts[which], self.lengths[which], totals)
        return totals

    def _score(self, totals: Singles) -> Floats:
        return np.exp2(totals.astype(np.float64) / -self.usual_total)


def _quantile(totals: Singles, share: float) -> float:
    return float(np.sort(totals)[int(share * len(totals))])


def _unbuilt_lengths(most: int) -> Floats:
    """The mean path length in a tree of 0 to `most` rows."""
    sizes = np.arange(1, most + 1)
    return np.concatenate(([0.0], 2 * np.cumsum(1 / sizes) - 2))
