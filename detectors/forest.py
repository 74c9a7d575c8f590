"""An isolation forest (Liu, Ting and Zhou 2008) that also sees beyond its training data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors import trees
from detectors.arrays import Array, Floats, Ints, Singles

FAR = 1e18  # rows are clipped to this many training ranges, which single precision can still subtract
SCREENED = 0.9  # the share of training rows that the fast, plain walk settles alone


@dataclass
class Forest:
    """Scores lie between 0 and 1. NaN marks a missing value, which is never a reason for a high score."""

    centre: Floats
    unit: Floats
    low: Singles
    high: Singles
    fields: Ints
    nodes: Array
    cuts: Singles
    lengths: Singles
    usual_total: float
    screen: float = 0.0

    @classmethod
    def fit(cls, rows: Floats, *, seed: int = 0, n_trees: int = 100, sample_size: int = 256) -> Self:
        """Grow a forest on `rows` (row, field)."""
        rng = np.random.default_rng(seed)
        size = min(sample_size, len(rows))
        depth = max((size - 1).bit_length(), trees.SELECTED_LEVELS)
        low, centre, high = _low_median_high(rows)
        unit = np.where(high > low, high - low, 1.0)
        columns = np.ascontiguousarray(((rows - centre) / unit).T, np.float32)

        # A tree's sample is a stretch of one shuffle: no row twice, at a fraction of the cost of a draw per tree.
        shuffled = np.tile(rng.permutation(len(rows)), 2)
        starts = rng.integers(len(rows), size=n_trees)
        draws, cuts = rng.random((n_trees, depth, trees.TRIES, 2)), rng.random((n_trees, 1 << depth))
        fields, nodes = np.zeros((n_trees, depth), np.int64), np.zeros((n_trees, 2 << depth), trees.NODE)
        for tree, start in enumerate(starts):
            trees.grow(columns, shuffled[start : start + size], draws[tree], cuts[tree], fields[tree], nodes[tree])

        unbuilt, lengths = _unbuilt_lengths(size), np.zeros(nodes.shape, np.float32)
        trees.leaf_lengths(nodes, unbuilt, lengths)
        box = (((edge - centre) / unit).astype(np.float32) for edge in (low, high))
        usual_total = n_trees * max(unbuilt[size].item(), 1.0)
        forest = cls(centre, unit, next(box), next(box), fields, nodes, nodes["cut"].copy(), lengths, usual_total)
        totals = np.sort(forest._plain_totals(forest._scaled(rows[shuffled[:512]])))
        forest.screen = float(totals[int((1 - SCREENED) * len(totals))])
        return forest

    def plain_score(self, rows: Floats) -> Floats:
        """The published score, which is the same for twice the training maximum as for 2,000 times."""
        return self._score(self._plain_totals(self._scaled(rows)))

    def score(self, rows: Floats) -> Floats:
        """Like `plain_score`, but it keeps rising with a row's distance from the training data."""
        scaled = self._scaled(rows)
        totals = self._plain_totals(scaled)
        outside = (scaled < self.low) | (scaled > self.high)
        odd = np.flatnonzero((totals < self.screen) | outside.any(axis=1))
        if len(odd):
            totals[odd] = self._open_totals(scaled[odd])
        return self._score(totals)

    def _scaled(self, rows: Floats) -> Singles:
        return ((rows - self.centre) / self.unit).clip(-FAR, FAR).astype(np.float32, order="C")

    def _plain_totals(self, scaled: Singles) -> Singles:
        columns = scaled.T.copy()
        columns[np.isnan(columns)] = 0  # the training median
        totals = np.zeros(len(scaled), np.float32)
        trees.plain_lengths(columns, self.fields, self.cuts, self.lengths, totals)
        return totals

    def _open_totals(self, scaled: Singles) -> Singles:
        totals = np.zeros(len(scaled), np.float32)
        trees.open_lengths(scaled.T.copy(), self.fields, self.nodes, self.lengths, totals)
        # A tree looks at few fields, and never at a constant one, so the box around all of them gets the first cut.
        excess = np.fmax(np.fmax(self.low - scaled, scaled - self.high), 0)
        leaving = np.divide(excess, self.high - self.low + excess, out=np.zeros_like(excess), where=excess > 0)
        totals *= 1 - leaving.max(axis=1)
        return totals

    def _score(self, totals: Singles) -> Floats:
        return np.exp2(totals.astype(np.float64) / -self.usual_total)


def _low_median_high(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Of each field's present values. A field with none gets NaN, so it stays missing in every scored row."""
    ordered = np.sort(rows.T, axis=1)
    last = np.count_nonzero(ordered == ordered, axis=1) - 1
    each = np.arange(len(ordered))
    return ordered[:, 0], ordered[each, last // 2], ordered[each, last]


def _unbuilt_lengths(most: int) -> Floats:
    """The mean path length in a tree of 0 to `most` rows."""
    sizes = np.arange(1, most + 1)
    return np.concatenate(([0.0], 2 * np.cumsum(1 / sizes) - 2))
