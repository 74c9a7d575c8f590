"""How surprising a value is, held against the extremes of its own past.

History is cut into blocks, and only each block's highest and lowest value is kept. Blocks merge in
pairs as history grows, so a few numbers cover weeks, and a burst counts once. The highest blocks
are taken as peaks over a threshold with an exponential tail.

Surprise is in decades: 6 means that one ordinary row in a million would be this far out.
"""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Array, Flags, Floats, Record, kernel, widened

BLOCKS = 128
LEAST_BLOCKS = 64  # before which a field is still warming up
TAIL = 4  # the highest quarter of the blocks is the tail
RECORD = 3  # the third highest block stands for the record, so that two freaks teach nothing
LEAST_SCALE = 0.05  # of the distance between both tails; keeps a margin around bounded and tied values

RING = np.dtype([(name, "i8") for name in ("doublings", "filled", "rows")])
# Each side of a view is fitted as an upper tail: the lower side holds negated values.
FIT = np.dtype([(name, "f8") for name in ("start", "start_surprise", "record", "record_surprise", "scale", "peaks")])


@dataclass
class Tails:
    """Both tails of every view of every field. Learning shows in `fits` only after `refit`."""

    extremes: Floats  # (field, block, side, view)
    rings: Array = field(default_factory=lambda: np.zeros(0, RING))  # (field)
    fits: Array = field(default_factory=lambda: np.zeros((0, 2, 0), FIT))  # (field, side, view)

    @classmethod
    def of(cls, views: int) -> "Tails":
        return cls(np.zeros((0, BLOCKS, 2, views)))

    def widen(self, fields: int) -> None:
        self.extremes = widened(self.extremes, fields, fill=-np.inf)
        self.rings = widened(self.rings, fields)

    def learn(self, views: Floats, wanted: Flags, memory_rows: float) -> None:
        """Learn the `wanted` rows of `views` (row, field, view), and forget what is older than `memory_rows`."""
        _learn(views, wanted, memory_rows / BLOCKS, self.extremes, self.rings)

    def refit(self, least_scales: Floats) -> None:
        """`least_scales` (field, view) bound how sharply a tail may end."""
        ordered = np.sort(-self.extremes.transpose(0, 2, 3, 1), axis=3)
        self.fits = np.zeros(ordered.shape[:3], FIT)
        _fit(np.ascontiguousarray(-ordered[..., : BLOCKS // TAIL]), self.rings, least_scales, self.fits)

    def reach(self, surprise: float, view: int) -> Floats:
        """The lowest and highest value (field, side) of a view that stay under `surprise`."""
        fit = self.fits[:, :, view]
        beyond = np.maximum(surprise - fit["record_surprise"], 0) / fit["peaks"]
        reach: Floats = (fit["record"] + fit["peaks"] * fit["scale"] * (10**beyond - 1))[:, ::-1] * (-1, 1)
        return reach


@kernel
def _learn(views: Floats, wanted: Flags, longest_block: float, extremes: Floats, rings: Array) -> None:
    for row in range(len(views)):
        if not wanted[row]:
            continue
        for j in range(views.shape[1]):
            if views[row, j, 0] != views[row, j, 0]:
                continue
            ring = rings[j]
            block = ring.filled
            for view in range(views.shape[2]):
                value, high, low = views[row, j, view], extremes[j, block, 0, view], extremes[j, block, 1, view]
                extremes[j, block, 0, view] = value if value > high else high
                extremes[j, block, 1, view] = -value if -value > low else low
            ring.rows += 1
            if ring.rows == 1 << ring.doublings:
                ring.filled += 1
                ring.rows = 0
                if ring.filled == BLOCKS:
                    merge = int(1 << ring.doublings < longest_block)
                    ring.filled = _make_room(extremes[j].reshape(BLOCKS, -1), merge)
                    ring.doublings += merge


@kernel
def _make_room(blocks: Floats, merge: int) -> int:
    """Merge the blocks in pairs, or else drop the oldest. Returns how many are left."""
    left = BLOCKS // 2 if merge else BLOCKS - 1
    for block in range(BLOCKS):
        for i in range(blocks.shape[1]):
            if block >= left:
                blocks[block, i] = -np.inf
            else:
                blocks[block, i] = (
                    max(blocks[2 * block, i], blocks[2 * block + 1, i]) if merge else blocks[block + 1, i]
                )
    return left


@kernel
def _fit(highest: Floats, rings: Array, least_scales: Floats, fits: Array) -> None:
    for j in range(len(rings)):
        ring = rings[j]
        rows, peaks = (ring.filled << ring.doublings) + ring.rows, ring.filled // TAIL
        for side in range(2):
            for view in range(highest.shape[2]):
                fit, top = fits[j, side, view], highest[j, side, view]
                if ring.filled < LEAST_BLOCKS or top[peaks - 1] == -np.inf:
                    fit.start, fit.record, fit.scale, fit.peaks = np.inf, np.inf, 1.0, 1.0
                    continue
                fit.start, fit.start_surprise = top[peaks - 1], np.log10(rows / peaks)
                fit.record, fit.record_surprise = top[RECORD - 1], np.log10(rows / RECORD)
                fit.peaks = peaks - RECORD
                excess = 0.0
                for peak in range(peaks - 1):
                    excess += min(top[peak], fit.record) - fit.start
                width = fit.start + highest[j, 1 - side, view, peaks - 1]
                fit.scale = max(excess / fit.peaks, LEAST_SCALE * width, least_scales[j, view])


@kernel
def surprise(value: float, fit: Record) -> float:
    """Of a value above `fit.start`.

    Past the record this is the exponential tail, averaged over what its few peaks leave open about its scale.
    """
    if value > fit.record:
        return float(fit.record_surprise + fit.peaks * np.log10(1 + (value - fit.record) / (fit.peaks * fit.scale)))
    part = (value - fit.start) / (fit.record - fit.start)
    return float(fit.start_surprise + part * (fit.record_surprise - fit.start_surprise))
