"""An isolation forest (Liu, Ting and Zhou 2008) that also sees beyond its training data."""

import math
from dataclasses import dataclass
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
        rng = np.random.default_rng(seed)
        size = min(sample_size, len(rows))
        depth = max((size - 1).bit_length(), trees.SELECTED_LEVELS)
        shuffled, grown = rng.permutation(len(rows)).astype(np.uint32), n_trees + -n_trees % growth.LANES
        some, box = rows[shuffled[:256]], ends(rows)
        median = Ordered(some).quantile(0.5)
        scaling = Scaling(np.where(median == median, median, box[0]), np.where(box[1] > box[0], box[1] - box[0], 1.0))

        # A tree's sample is a stretch of one shuffle: no row twice, at a fraction of the cost of a draw per tree.
        samples = sliding_window_view(np.concatenate((shuffled, shuffled[:size])), size)[
            rng.integers(len(rows), size=grown)
        ]
        draws, cuts = _uniform(rng, grown, depth, growth.TRIES, 2), _uniform(rng, grown, 1 << depth)
        fields, nodes = np.empty((grown, depth), np.int64), np.zeros(cuts.shape, trees.NODE)
        sizes, lengths = np.zeros((grown, 2 << depth), np.uint16), np.empty((grown, 2 << depth), np.float32)
        growth.grow(scaling.columns(rows), samples, draws, cuts, fields, nodes, sizes)
        unbuilt = _unbuilt_lengths(size)
        growth.path_lengths(cuts, sizes, unbuilt, lengths)

        usual_total, kept = n_trees * max(unbuilt[size].item(), 1.0), slice(n_trees)
        forest = cls(
            scaling, scaling.columns(box).T.copy(), fields[kept], nodes[kept], cuts[kept], lengths[kept], usual_total
        )
        sample = scaling.columns(some, missing=0)
        first, rest = (
            forest._plain_totals(sample, which) for which in (slice(forest.first), slice(forest.first, None))
        )
        forest.screens = _quantile(first, 1 - SETTLED_BY_FIRST), _quantile(first + rest, 1 - SETTLED_BY_ALL)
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
        totals, grown = np.zeros(len(rows), np.float32), (self.fields, self.nodes, self.cuts, self.lengths)
        trees.staged_lengths(self.scaling.columns(rows), self.box, *grown, self.first, self.screens, totals)
        return self._score(totals)

    def _plain_totals(self, columns: Singles, which: slice) -> Singles:
        totals = np.zeros(columns.shape[1], np.float32)
        trees.plain_lengths(columns, self.fields[which], self.cuts[which], self.lengths[which], totals)
        return totals

    def _score(self, totals: Singles) -> Floats:
        return np.exp2(totals.astype(np.float64) / -self.usual_total)


def _uniform(rng: np.random.Generator, *shape: int) -> Singles:
    """Of 16 bits each, which is enough and takes a quarter of the draws."""
    uniform: Singles = rng.bit_generator.random_raw(math.prod(shape) // 4).view(np.uint16) * np.float32(2**-16)
    return uniform.reshape(shape)


def _quantile(totals: Singles, share: float) -> float:
    return float(np.sort(totals)[int(share * len(totals))])


def _unbuilt_lengths(most: int) -> Singles:
    """The mean path length in a tree of 0 to `most` rows."""
    sizes = np.arange(1, most + 1)
    return np.concatenate(([0.0], 2 * np.cumsum(1 / sizes) - 2), dtype=np.float32)
