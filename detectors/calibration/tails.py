"""The one tail model: a Pareto tail above a series' usual extreme (Weissman 1978).

For each view and side, two quantiles are tracked by stochastic approximation (Robbins and Monro 1951): the top
decile q, and the usual extreme u, which is the median of the maxima of blocks of 64 values. A median of block maxima
counts a burst once, and is not moved by incidents. The surprise of a size x > u, in decades, is

    log10(64 / ln 2) + ((x / u)^b - 1) / (b * index),    index = clip(least + gain * (ln(u / q) - h), least, most)

The heaviest tail has b = 0, where the last term is ln(x / u) / index. The power b rises to `bend` for the lightest.
"""

import numpy as np

from detectors.arrays import Record, inlined
from detectors.baseline.views import NOISE, VIEWS, View

BLOCK = 64
AT_EXTREME = float(np.log10(BLOCK / np.log(2)))  # one value in 92 passes the median block maximum
NORMAL_DECILE, NORMAL_EXTREME = 1.2816, 2.298  # standard deviations
TAILS = np.dtype(
    [(name, "f4", (2, VIEWS)) for name in ("deciles", "extremes", "peaks")]  # (high and low side, view)
    + [("blocks", "f4"), ("filled", "i2"), ("learned", "i2")],
    align=True,
)


@inlined
def _rise(tails: Record, side: int, view: int) -> float:
    """u / q. A decile far under the normal one shows a scale that is too large, and says nothing of the tail."""
    return float(tails.extremes[side, view] / max(tails.deciles[side, view], 0.9 * NORMAL_DECILE * NOISE[view]))


@inlined
def surprise(tails: Record, view: int, value: float, tuning: Record) -> float:
    """Short of the usual extreme, it falls linearly to 0."""
    side, size = int(value < 0), abs(value)
    extreme = tails.extremes[side, view]
    if size <= extreme:
        return float(AT_EXTREME * size / extreme)
    # The geometric mean of this view's ratio and the residual's, which is estimated from more independent values.
    ratio = _rise(tails, side, view) * _rise(tails, side, 0)
    least = tuning.least_index * (tuning.jump_index if view == View.JUMP.value else 1.0)
    index = min(least + tuning.heavy_gain * max(np.log(ratio) / 2 - tuning.heavy_from, 0.0), tuning.most_index)
    return decades(size / extreme, index, tuning)


@inlined
def decades(ratio: float, index: float, tuning: Record) -> float:
    """The surprise of `ratio` usual extremes. The lighter the tail, the more it bends away from a power law."""
    bend = tuning.bend * max(tuning.most_index - index, 0.0) / (tuning.most_index - tuning.least_index)
    logarithm = np.log(ratio)
    return float(AT_EXTREME + (np.expm1(bend * logarithm) / bend if bend else logarithm) / index)


@inlined
def start(tails: Record, heavier: float) -> None:
    """From a normal tail, whose usual extreme is multiplied by `heavier`."""
    for side in range(2):
        for view in range(VIEWS):
            tails.deciles[side, view], tails.peaks[side, view] = NORMAL_DECILE * NOISE[view], 0
            tails.extremes[side, view] = heavier * NORMAL_EXTREME * NOISE[view]


@inlined
def borrow(tails: Record, peers: Record, tuning: Record) -> None:
    """Take the peers' tails as a prior."""
    for side in range(2):
        for view in range(VIEWS):
            tails.deciles[side, view] = peers.deciles[side, view]
            tails.extremes[side, view] = peers.extremes[side, view]
    tails.blocks = min(peers.blocks, tuning.tail_prior)


@inlined
def learn(tails: Record, views: tuple[float, float, float, float], tuning: Record) -> None:
    tails.learned += 1
    rate = 8 / (BLOCK * min(tails.blocks + 1, tuning.tail_memory))
    up, down = np.float32(1 + 0.9 * rate), np.float32(1 - 0.1 * rate)  # in balance where a tenth of the values is above
    for side in range(2):
        for view in range(VIEWS):
            size, decile = np.float32(-views[view] if side else views[view]), tails.deciles[side, view]
            tails.deciles[side, view] = decile * (up if size > decile else down)
            tails.peaks[side, view] = max(tails.peaks[side, view], size)


@inlined
def advance(tails: Record, values: int, tuning: Record) -> bool:
    """Count values, whether they were learned, left out or lost. Returns whether they end a block."""
    tails.filled += values
    if tails.filled < BLOCK:
        return False
    tails.filled %= BLOCK
    if 2 * tails.learned >= BLOCK:
        _end_block(tails, tuning)
    return True


@inlined
def _end_block(tails: Record, tuning: Record) -> None:
    """A Huber step on the logarithm. It is longer while there are few blocks, when the start may be far off."""
    tails.learned, tails.blocks = 0, min(tails.blocks + 1, tuning.tail_memory)
    limit, rate = tuning.tail_step * (1 + 2 / tails.blocks), 1.5 / (tails.blocks + 1)
    for side in range(2):
        for view in range(VIEWS):
            decile = max(tails.deciles[side, view], tuning.least_tail * NORMAL_DECILE * NOISE[view])
            peak = max(tails.peaks[side, view], tuning.least_tail * NORMAL_EXTREME * NOISE[view])
            step = min(max(np.log(peak / tails.extremes[side, view]), -limit), limit)
            # Dependent values seldom reach their top decile within a block, so the extreme is kept above it.
            tails.extremes[side, view] = max(tails.extremes[side, view] * np.exp(rate * step), 1.25 * decile)
            tails.deciles[side, view], tails.peaks[side, view] = decile, 0
