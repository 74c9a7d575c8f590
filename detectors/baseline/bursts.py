"""Bursts that are routine by sheer frequency.

The four largest bursts on each side are remembered, and fade by e in a day. The fourth is the routine size: about
0.7 of a burst's size if there are ten a day, and under 0.05 if there is one.
"""

import numpy as np

from detectors.arrays import Record, inlined
from detectors.baseline.state import BURSTS
from detectors.baseline.views import SHORT
from detectors.calibration import tails


@inlined
def routine(series: Record, side: int, now: float, tuning: Record) -> float:
    """The size up to which a burst is excused."""
    fading = np.exp((series.burst_time - now) / tuning.routine_fade)
    return float(tuning.routine_margin * series.routine[side] * fading)


@inlined
def follow(series: Record, burst: float, unit: float, now: float, gap: float, tuning: Record) -> None:
    """`burst` is the error if it is large enough to be one, and else 0. A burst counts once it is over."""
    if burst:
        series.burst, series.calm = burst if abs(burst) > abs(series.burst) else series.burst, 0
    elif series.burst:
        series.calm = min(series.calm + 1, SHORT)
        if series.calm == SHORT and now - series.burst_time >= min(tuning.burst_spacing, 2 * tails.BLOCK * gap):
            side = np.sign(series.burst)
            _count(series, now, tuning)
            series.precedent_surprise = tails.surprise(series.tails, 0, side * series.precedent / unit, tuning)


@inlined
def _count(series: Record, now: float, tuning: Record) -> None:
    for side in range(2):
        series.routine[side] *= np.exp((series.burst_time - now) / tuning.routine_fade)
        for i in range(BURSTS):
            series.bursts[side, i] *= np.exp((series.burst_time - now) / tuning.burst_fade)
    side, size = int(series.burst < 0), abs(series.burst)
    for i in range(BURSTS):  # an insertion into the sorted sizes
        series.bursts[side, i], size = max(series.bursts[side, i], size), min(series.bursts[side, i], size)
    series.routine[side] = max(series.routine[side], series.bursts[side, BURSTS - 1])
    series.precedent = max(
        series.precedent * np.exp((series.burst_time - now) / tuning.precedent_fade), abs(series.burst)
    )
    series.burst, series.burst_time = 0, now
