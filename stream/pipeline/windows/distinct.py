"""Counts distinct values in bounded memory, by keeping each cell's smallest hashes (a KMV sketch)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Array, Floats, Ints, kernel
from stream.pipeline.windows.panes import NONE

EXACT = 1024  # counts up to this are exact; the standard error of larger ones is 3%


@dataclass
class Distinct:
    """Pairs of a cell and a hash. Repeats pile up between tidyings, which changes no count."""

    cells: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    hashes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    pending: list[tuple[Ints, Ints]] = field(default_factory=list)
    untidy: int = 0

    def add(self, cells: Ints, hashes: Ints) -> None:
        self.pending.append((cells, hashes))
        self.untidy += len(cells) + 64  # so that tiny batches do not pile up either
        if self.untidy > max(len(self.cells), 1 << 16):
            self._tidy()

    def counts(self, cells: Ints, groups: Ints) -> Floats:
        """Over each group of cells. Groups are numbered from 0, in order."""
        self._tidy()
        starts = self.cells.searchsorted(cells)
        sizes = self.cells.searchsorted(cells, "right") - starts
        owners, hashes = _smallest(groups.repeat(sizes), self.hashes[ranges(starts, sizes)])
        counts = np.bincount(owners, minlength=groups[-1] + 1)
        full = np.flatnonzero(counts > EXACT)
        estimates = counts.astype(np.float64)
        estimates[full] = np.maximum(np.rint(EXACT * 2.0**63 / hashes[counts.cumsum()[full] - 1]), EXACT + 1)
        return estimates

    def renumber(self, numbers: Ints) -> None:
        """Follow `Panes.retain`, which keeps cells in their order."""
        self._tidy()
        cells = numbers[self.cells]
        self.cells, self.hashes = cells[cells != NONE], self.hashes[cells != NONE]

    def _tidy(self) -> None:
        if self.pending:
            cells, hashes = map(np.concatenate, zip((self.cells, self.hashes), *self.pending, strict=True))
            self.cells, self.hashes = _smallest(cells, hashes)
            self.pending, self.untidy = [], 0


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """`arange(start, start + size)` for each pair, end to end."""
    joined: Ints = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
    return joined


def hashed(values: Sequence[object]) -> Ints:
    """63 bits of each value's text, the same in any process."""
    texts = list(map(str.encode, map(str, values)))
    ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    hashes = np.empty(len(texts), np.int64)
    _hash(np.frombuffer(b"".join(texts), np.uint8), ends, hashes)
    return hashes


def _smallest(owners: Ints, hashes: Ints) -> tuple[Ints, Ints]:
    order = np.lexsort((hashes, owners))
    owners, hashes = owners[order], hashes[order]
    fresh = (np.diff(owners, prepend=NONE) != 0) | (np.diff(hashes, prepend=NONE) != 0)
    owners, hashes = owners[fresh], hashes[fresh]
    small = np.arange(len(owners)) - owners.searchsorted(owners) <= EXACT
    return owners[small], hashes[small]


@kernel
def _hash(text: Array, ends: Ints, hashes: Ints) -> None:
    """FNV-1a, then SplitMix64's finaliser, since the estimate needs hashes that are spread evenly."""
    for row in range(len(ends)):
        state = np.uint64(0xCBF29CE484222325)
        for i in range(ends[row - 1] if row else 0, ends[row]):
            state = (state ^ np.uint64(text[i])) * np.uint64(0x100000001B3)
        state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        hashes[row] = (state ^ state >> np.uint64(31)) >> np.uint64(1)
