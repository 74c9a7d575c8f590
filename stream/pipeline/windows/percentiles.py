"""Percentiles in bounded memory, by counting each cell's values in buckets of equal relative width (a DDSketch)."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Floats, Ints
from stream.pipeline.windows.distinct import ranges
from stream.pipeline.windows.panes import NONE

ERROR = 0.01  # relative, of a bucket's middle from any value in it
LOG_WIDTH = np.log((1 + ERROR) / (1 - ERROR))
SMALLEST = 1e-12  # a smaller magnitude counts as zero
BITS = 15  # of a bucket's number; magnitudes up to 1e100 of either sign take under 26,000
ZERO = 1 << BITS - 1


@dataclass
class Percentiles:
    """Each entry is `cell << BITS | bucket`, with its count. When it is tidied changes no result."""

    entries: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    pending: list[Ints] = field(default_factory=list)
    untidy: int = 0

    def add(self, cells: Ints, values: Floats) -> None:
        steps = np.ceil(np.log(np.maximum(abs(values) / SMALLEST, 1)) / LOG_WIDTH)
        self.pending.append(cells << BITS | (ZERO + np.sign(values) * steps).astype(np.int64))
        self.untidy += len(cells) + 64  # so that tiny batches do not pile up either
        if self.untidy > max(len(self.entries), 1 << 16):
            self.tidy()

    def of(self, cells: Ints, groups: Ints, percent: int) -> Floats:
        """Over each group of cells, interpolated as numpy does. Groups are numbered from 0, in order."""
        self.tidy()
        starts = self.entries.searchsorted(cells << BITS)
        sizes = self.entries.searchsorted(cells + 1 << BITS) - starts
        chosen, owners = ranges(starts, sizes), groups.repeat(sizes)
        if not len(chosen):
            return np.full(groups[-1] + 1, np.nan)
        buckets, counts = self.entries[chosen] & (1 << BITS) - 1, self.counts[chosen]
        order = np.argsort(owners << BITS | buckets)
        buckets, ends = buckets[order], counts[order].cumsum()
        totals = np.bincount(owners, counts, groups[-1] + 1)
        first, rank = totals.cumsum() - totals, (totals - 1) * percent / 100
        low, high = (
            _middle(buckets[ends.searchsorted(first + nearest, "right").clip(max=len(ends) - 1)])
            for nearest in (np.floor(rank), np.ceil(rank))
        )
        return np.where(totals, low + (high - low) * (rank % 1), np.nan)

    def renumber(self, numbers: Ints) -> None:
        """Follow `Panes.retain`, which keeps cells in their order."""
        self.tidy()
        cells = numbers[self.entries >> BITS]
        kept = cells != NONE
        self.entries, self.counts = (cells << BITS | self.entries & (1 << BITS) - 1)[kept], self.counts[kept]

    def tidy(self) -> None:
        if self.pending:
            fresh, counts = np.unique(np.concatenate(self.pending), return_counts=True)
            self.entries, places = np.unique(np.r_[self.entries, fresh], return_inverse=True)
            self.counts = np.bincount(places, np.r_[self.counts, counts], len(self.entries)).astype(np.int64)
            self.pending, self.untidy = [], 0


def _middle(buckets: Ints) -> Floats:
    middle: Floats = np.sign(buckets - ZERO) * SMALLEST * np.exp(abs(buckets - ZERO) * LOG_WIDTH) * (1 - ERROR)
    return middle
