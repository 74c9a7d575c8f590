"""A series with too few values for a model of its own. Its peers, the same field of its group, lend it a prior.

Its first values are held against the range of all the peers' values. Later ones are held against its own median, in a
scale whose logarithm is the precision-weighted mean of its own and the peers' (empirical Bayes). Peers whose scales
differ widely therefore have no say.
"""

import numpy as np

from detectors.arrays import Floats, Record, inlined, kernel
from detectors.baseline import counters
from detectors.baseline.scale import TINY
from detectors.baseline.state import FIRST, Kind
from detectors.baseline.views import FAR, NOISE, VIEWS, within
from detectors.calibration import tails

OWN = 3  # values from which a series has a median and a scale of its own
PEER_MEMORY = 256  # estimates of a scale
LOG_VARIANCE = 0.7  # over n - 1, that of the logarithm of a mean absolute deviation of n values


@inlined
def _summary(cell: Record, count: int, ordered: Floats) -> tuple[float, float]:
    """The median of the first values, and their mean distance from it. An absurd lowest or highest is pulled in."""
    for i in range(count):
        place = i
        while place and cell.first[i] < ordered[place - 1]:
            ordered[place], place = ordered[place - 1], place - 1
        ordered[place] = cell.first[i]
    median, total = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2, 0.0
    limit = 4 * max(median - ordered[1], ordered[count - 2] - median) if 2 * count >= FIRST else FAR
    for i in range(count):
        total += min(abs(ordered[i] - median), limit, FAR)
    return median, total / max(count - 1, 1)


@inlined
def _blend(scale: float, count: int, peers: Record) -> tuple[float, float]:
    """The scale, and the variance of its logarithm. The scale is 0 if nothing is known."""
    own = (count - 1) / LOG_VARIANCE if scale else 0.0
    prior = 1 / (max(peers.log_variance, 0.0) + FIRST / peers.scales) if peers.scales else 0.0
    if not own + prior:
        return 0.0, 0.0
    total = (own * np.log(scale) if scale else 0.0) + prior * peers.log_scale
    return float(np.exp(total / (own + prior))), 1 / (own + prior)


@inlined
def lend_scale(peers: Record, scale: float, count: float) -> None:
    """The variance between series is that of their estimates, less the estimates' own."""
    if scale:
        peers.scales, noise = min(peers.scales + 1, PEER_MEMORY), LOG_VARIANCE / (count - 1)
        apart = np.log(scale) + noise / 2 - peers.log_scale
        peers.log_scale += apart / peers.scales
        if peers.scales > 1:
            peers.log_variance += (min(apart, FIRST) ** 2 - noise - peers.log_variance) / peers.scales


@inlined
def lend_value(peers: Record, value: float, tuning: Record) -> None:
    """The range shrinks slowly. Once it is known, one value can at most double it."""
    width = peers.high - peers.low
    if not peers.values:
        peers.low = peers.high = value
        tails.start(peers.young, tuning.burst)
        tails.start(peers.tails, 1.0)
    elif peers.values > FIRST and width:
        value = min(max(value, peers.low - width), peers.high + width)
    shrink = width / min(max(peers.values, tails.BLOCK), tuning.mean_memory)
    peers.low, peers.high = min(peers.low + shrink, value), max(peers.high - shrink, value)
    peers.values += 1
    peers.fractional |= value != np.floor(value)
    peers.negative |= value < 0


@inlined
def _prediction(cell: Record, peers: Record, scratch: Floats, tuning: Record) -> tuple[float, float]:
    """The expected value and a cautious scale. Like Student's t, it widens quickly as fewer values bear it out."""
    if cell.count < OWN:
        expected, scale = (peers.low + peers.high) / 2, (peers.high - peers.low) / 2 / (tails.NORMAL_EXTREME * NOISE[0])
    else:
        expected, own = _summary(cell, cell.count, scratch)
        scale, variance = _blend(own, cell.count, peers)
        scale *= np.exp(min(tuning.young_caution * variance, FIRST))
    step = tuning.category_resolution if peers.kind == Kind.RARITY.value else 1.0 - peers.fractional
    inexact = not scale or peers.kind == Kind.ESTIMATE.value
    return expected, max(scale, tuning.resolution * max(step, inexact * tuning.grain * abs(expected)), TINY)


@kernel
def observe(
    cell: Record, peers: Record, value: float, hold: float, reading: Record, scratch: Floats, tuning: Record
) -> None:
    """Judge the value if the peers know enough. With a `hold` step, also keep it.

    A series that begins far outside its peers' range is not kept until that has lasted for the hold.
    """
    expected, scale = _prediction(cell, peers, scratch, tuning)
    error, held = within(value - expected, FAR), False
    counted = peers.kind == Kind.COUNTER.value or 2 * peers.counters > 1  # a counter's level says nothing
    if peers.values >= 2 * FIRST and peers.high - peers.low + abs(error) and not (counted or cell.series):
        residual = within(error / scale, FAR)
        above, below = peers.young.extremes[0, 0] * scale, peers.young.extremes[1, 0] * scale
        odd = residual if peers.kind < Kind.RARITY.value else max(residual, 0.0)
        reading.expected = reading.level = expected
        reading.below, reading.above = min(below if peers.negative else min(below, expected), FAR), min(above, FAR)
        reading.plain, reading.scale, reading.residual, reading.jump = value, min(scale, FAR), residual, residual
        if cell.held < 1:
            for view in range(VIEWS):
                reading.surprises[view] = tails.surprise(peers.young, 0, odd, tuning)
            held = cell.count < OWN and abs(odd) * scale > tuning.outlying * (above if error > 0 else below)
        if hold and not cell.held:
            tails.learn(peers.young, (residual, 0.0, 0.0, 0.0), tuning)
            tails.advance(peers.young, 1, tuning)
    if held:
        cell.held += hold
    elif hold:
        cell.first[cell.count], cell.count = value, cell.count + 1
        cell.held = cell.held if cell.held >= 1 and cell.count < OWN else 0
        lend_value(peers, value, tuning)
        if cell.count >= OWN:
            lend_scale(peers, _summary(cell, cell.count, scratch)[1], cell.count)


@kernel
def promote(cell: Record, series: Record, peers: Record, now: float, scratch: Floats, tuning: Record) -> None:
    """Start a blank `series` from the first values."""
    count, series.last = FIRST, cell.first[FIRST - 1]
    if not cell.rising:
        for i in range(1, FIRST):
            counters.weigh(cell, cell.first[i] - cell.first[i - 1])
    cell.counter = (
        cell.rising >= counters.ENOUGH if peers.kind == Kind.NUMBER.value else peers.kind == Kind.COUNTER.value
    )
    peers.counters += (cell.counter - peers.counters) / min(peers.values / FIRST, FIRST)
    if cell.counter:
        count -= 1
        for i in range(count):
            cell.first[i] = cell.first[i + 1] - cell.first[i]
    for i in range(count):
        series.fractional |= cell.first[i] != np.floor(cell.first[i])
        series.negative |= cell.first[i] < 0
    series.mean, own = _summary(cell, count, scratch)
    series.scale = series.jump_scale = _blend(own, count, peers)[0] if own and not cell.counter else own
    series.level, series.rows, series.time, series.burst_time = series.mean, count, now, now
    for i in range(1, count):
        series.moving += (cell.first[i] != cell.first[i - 1]) / (count - 1)
    series.longest_run = count * (1 - series.moving)
    for i in range(3):
        series.losses[i] = series.scale
    tails.borrow(series.tails, peers.tails, tuning)
