"""An isolation forest (Liu, Ting and Zhou 2008) that also sees beyond its training data."""

import math
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from detectors.arrays import Array, Floats, Ints, Singles
from detectors.models import growth, trees
from detectors.models.scaling import Ordered, Scaling, ends

if TYPE_CHECKING:
    from detectors.models.training import Training

# Cheap first, and costly for the few: the share of training rows that each step settles.
FIRST_TREES, SETTLED_BY_FIRST = 1 / 6, 0.85  # a sixth of the trees
SETTLED_BY_ALL = 0.98  # all trees, by the plain walk


@dataclass
class Forest:
    """Scores lie between 0 and 1. NaN marks a missing value, which is never a reason for a high score."""

    scaling: Scaling
    box: Singles  # (low and high, field): around the training rows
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
        rng, size = np.random.default_rng(seed), min(sample_size, len(rows))
        shuffled = rng.permutation(len(rows)).astype(np.uint32)
        some, extent = rows[shuffled[:256]], ends(rows)
        median, width = Ordered(some).quantile(0.5), extent[1] - extent[0]
        scaling = Scaling(np.where(median == median, median, extent[0]), np.where(width > 0, width, 1.0))

        # A tree's sample is a stretch of one shuffle: no row twice, at a fraction of the cost of a draw per tree.
        stretches = sliding_window_view(np.concatenate((shuffled, shuffled[:size])), size)
        samples = stretches[rng.integers(len(rows), size=n_trees + -n_trees % growth.LANES)]
        fields, nodes, cuts, lengths = (part[:n_trees] for part in _grow(scaling.columns(rows), samples, rng))
        usual_total = n_trees * max(_unbuilt_lengths(size)[size].item(), 1.0)
        forest = cls(scaling, scaling.columns(extent).T.copy(), fields, nodes, cuts, lengths, usual_total)

        columns = scaling.columns(some, missing=0)
        first = forest._plain_totals(columns, slice(forest.first))
        total = first + forest._plain_totals(columns, slice(forest.first, None))
        forest.screens = _quantile(first, 1 - SETTLED_BY_FIRST), _quantile(total, 1 - SETTLED_BY_ALL)
        return forest

    @property
    def first(self) -> int:
        return math.ceil(FIRST_TREES * len(self.fields))

    def widen(self, margins: Floats) -> None:
        """Count a row within `margins` (field) of the training range as inside it."""
        self.box += np.outer((-1, 1), margins / self.scaling.unit)

    def plain_score(self, rows: Floats) -> Floats:
        """The published score, which is the same for twice the training maximum as for 2,000 times."""
        return self._score(self._plain_totals(self.scaling.columns(rows, missing=0), slice(None)))

    def score(self, rows: Floats) -> Floats:
        """Like `plain_score`, but it keeps rising with a row's distance from the training data."""
        return self._score(self._totals(rows))

    def isolation(self, rows: Floats) -> Floats:
        """How many times shorter than usual each row's path is. It orders rows as `score` does, with no ceiling."""
        return self.usual_total / np.maximum(self._totals(rows).astype(np.float64), 1e-30)

    def _totals(self, rows: Floats) -> Singles:
        totals, grown = np.zeros(len(rows), np.float32), (self.fields, self.nodes, self.cuts, self.lengths)
        trees.staged_lengths(self.scaling.columns(rows), self.box, *grown, self.first, self.screens, totals)
        return totals

    def _plain_totals(self, columns: Singles, which: slice) -> Singles:
        totals = np.zeros(columns.shape[1], np.float32)
        trees.plain_lengths(columns, self.fields[which], self.cuts[which], self.lengths[which], totals)
        return totals

    def _score(self, totals: Singles) -> Floats:
        return np.exp2(totals.astype(np.float64) / -self.usual_total)


def _grow(columns: Singles, samples: Array, rng: np.random.Generator) -> tuple[Array, ...]:
    """The fields, nodes, cuts and path lengths of a tree for each of `samples` (tree, row)."""
    count, size = samples.shape
    depth = max((size - 1).bit_length(), trees.SELECTED_LEVELS)
    draws, cuts = _uniform(rng, count, depth, growth.TRIES, 2), _uniform(rng, count, 1 << depth)
    fields, nodes = np.empty((count, depth), np.int64), np.zeros(cuts.shape, trees.NODE)
    sizes, lengths = np.zeros((count, 2 << depth), np.uint16), np.empty((count, 2 << depth), np.float32)
    growth.grow(columns, samples, draws, cuts, fields, nodes, sizes)
    growth.path_lengths(cuts, sizes, _unbuilt_lengths(size), lengths)
    return fields, nodes, cuts, lengths


def _uniform(rng: np.random.Generator, *shape: int) -> Singles:
    """Of 16 bits each, which is enough and takes a quarter of the draws."""
    uniform: Singles = rng.bit_generator.random_raw(math.prod(shape) // 4).view(np.uint16) * np.float32(2**-16)
    return uniform.reshape(shape)


def _quantile(totals: Singles, share: float) -> float:
    return float(np.sort(totals)[int(share * len(totals))])


@cache
def _unbuilt_lengths(most: int) -> Singles:
    """The mean path length in a tree of 0 to `most` rows."""
    sizes = np.arange(1, most + 1)
    return np.concatenate(([0.0], 2 * np.cumsum(1 / sizes) - 2), dtype=np.float32)
