"""How well scores put labelled rows above the others, whatever the threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Flags, Floats, Ints, Singles


@dataclass
class Ranking:
    """Counts at each score that a labelled row has, from the highest down. Rows of equal score are in no order."""

    scores: Singles  # of all rows, ascending
    labelled: Singles  # of the labelled rows, ascending
    hits: Ints  # labelled rows at this score
    above: Ints  # all rows over it
    reached: Ints  # all rows at it or over

    @classmethod
    def of(cls, scores: Singles, labels: Flags) -> Self:
        """Needs rows of both kinds."""
        everyone, labelled = np.sort(scores), np.sort(scores[labels])
        levels, hits = np.unique(labelled, return_counts=True)
        levels, hits = levels[::-1], hits[::-1]
        above, reached = everyone.searchsorted(levels, "right"), everyone.searchsorted(levels, "left")
        return cls(everyone, labelled, hits, len(scores) - above, len(scores) - reached)

    @property
    def recall(self) -> Floats:
        return np.asarray(self.hits.cumsum() / len(self.labelled))

    @property
    def precision(self) -> Floats:
        return np.asarray(self.hits.cumsum() / self.reached)

    @property
    def average_precision(self) -> float:
        return float(np.average(self.precision, weights=self.hits))

    @property
    def roc_auc(self) -> float:
        found, ordinary = self.hits.cumsum(), len(self.scores) - len(self.labelled)
        outranking = ((self.above - (found - self.hits)) + (self.reached - found)) / 2  # a tie counts half
        return 1 - float(np.average(outranking, weights=self.hits)) / ordinary

    def precision_among(self, top: int) -> float:
        """Rows that tie for the last places share them."""
        top = min(top, len(self.scores))
        last = self.scores[-top]
        above, hits_above = (np.count_nonzero(scores > last) for scores in (self.scores, self.labelled))
        tied, hits_tied = (np.count_nonzero(scores == last) for scores in (self.scores, self.labelled))
        return float(hits_above + (top - above) * hits_tied / tied) / top
