"""A series that used to move, and repeats one value for far longer than it ever has."""

import numpy as np

from detectors.arrays import Record, inlined
from detectors.baseline.views import FAR, LONG

ROUNDING = 1e-3  # of a step; a smaller difference between two steps is floating-point error
LEAST_RUN = 2  # added to the longest run, so that a series with no repeats may have a few


@inlined
def surprise(series: Record, tuning: Record) -> float:
    """In decades. A series needs some moves before its runs say anything."""
    usual = series.longest_run + LEAST_RUN
    if series.run <= usual or series.moving * min(series.rows, tuning.scale_memory) < LONG:
        return 0.0
    return float(tuning.stuck_gain * np.log2(series.run / usual))


@inlined
def follow(series: Record, step: float, hold: float, tuning: Record) -> None:
    """One run can at most double the longest, unless it outlasts the hold."""
    longest = series.longest_run
    if step:
        faded = longest * (1 - 1 / tuning.mean_memory)
        series.longest_run, series.run = max(faded, min(series.run, 2 * longest + LEAST_RUN)), 0
        size, apart = min(abs(step), FAR), abs(abs(step) - series.last_step)  # steps differ by whole grains too
        series.grain, series.last_step = (
            min(series.grain or FAR, size, apart if apart > ROUNDING * size else size),
            size,
        )
    else:
        series.run += 1
        series.longest_run = max(longest, series.run) if series.run * hold >= 1 else longest
    if series.run <= longest + LEAST_RUN:
        series.moving += ((step != 0) - series.moving) / min(series.rows, tuning.scale_memory)
