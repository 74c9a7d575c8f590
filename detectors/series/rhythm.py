"""A key's daily and weekly rhythm: the mean of each field in each hour of the week.

What is usual at some time is a range, not a number. It spans this hour and the nearer of its
neighbours, both on a typical day and on this day of the week. So steep edges, a job that starts a
little late, and last week's incident are all no surprise.
"""

import numpy as np

from detectors.arrays import Array, Record, inlined, kernel
from detectors.series.cells import FAR, within

HALF_HOUR = 1800.0
MEAN_RATE = 1 / 4
WEEK = 7 * 24
RHYTHM = np.dtype(
    [("origin", "f8")]  # all else is relative to it, so that single precision is enough
    + [(name, "f4") for name in ("low", "high", "total", "count", "offset", "mean")]
    + [("proven", "u4", 7), ("hours", "u2", WEEK)],  # a bit for each hour that keeps differing from other days
    align=True,
)
# An hour's mean is the upper half of a single-precision number. That is exact to 0.4%, and halves what a key costs.
UNKNOWN = 0x7FC0  # NaN


def blank_rhythm() -> Array:
    blank = np.zeros((), RHYTHM)
    blank["low"], blank["high"], blank["hours"] = np.nan, np.nan, UNKNOWN
    return blank


@inlined
def _mean(rhythm: Record, hour: int) -> float:
    return float(np.uint32(rhythm.hours[hour] << 16).view(np.float32))


@inlined
def observe(
    rhythm: Record, value: float, floor: float, ceiling: float, rate: float, clip: float
) -> tuple[float, float]:
    """The usual value now, and how far `value` lies outside the usual range; both NaN until that is known.

    The range may also have moved by an offset, which follows a trend at `rate`.
    """
    relative = within(value - rhythm.origin, FAR)
    rhythm.total += relative
    rhythm.count += 1
    if rhythm.low != rhythm.low:
        return np.nan, np.nan
    beyond = relative - min(max(relative, rhythm.low), rhythm.high)
    moved = relative - rhythm.offset - min(max(relative - rhythm.offset, rhythm.low), rhythm.high)
    off = beyond if abs(beyond) < abs(moved) else moved
    usual = rhythm.origin + rhythm.offset + (rhythm.low + rhythm.high) / 2
    rhythm.mean += MEAN_RATE * (min(max(off, floor), ceiling) - rhythm.mean)
    rhythm.offset += rate * within(beyond - rhythm.offset, clip)
    return usual, off


@kernel
def turn(rhythms: Array, ended: int, begun: int, frozen: bool) -> None:
    """Move a key's fields from one half hour, counted since 1970, to another."""
    for j in range(len(rhythms)):
        rhythm = rhythms[j]
        if ended // 2 != begun // 2 and rhythm.count:
            if not frozen:
                _record(rhythm, ended // 2 % WEEK, rhythm.total / rhythm.count)
            rhythm.total, rhythm.count = 0, 0
        low, high, known = np.inf, -np.inf, True
        for half in (begun - 1, begun + 1):
            hour = half // 2 % WEEK
            weekly = _mean(rhythm, hour)
            daily = weekly if rhythm.proven[hour // 24] >> hour % 24 & 1 else _typical(rhythm, hour)
            weekly = weekly if weekly == weekly else daily
            low, high, known = min(low, daily, weekly), max(high, daily, weekly), known and daily == daily
        rhythm.low, rhythm.high = low if known else np.nan, high


@inlined
def _record(rhythm: Record, hour: int, mean: float) -> None:
    bit = np.uint32(1 << hour % 24)
    repeats = 4 * abs(mean - _mean(rhythm, hour)) < abs(mean - _typical(rhythm, hour))
    rhythm.proven[hour // 24] = rhythm.proven[hour // 24] | bit if repeats else rhythm.proven[hour // 24] & ~bit
    rhythm.hours[hour] = (np.float32(mean).view(np.uint32) + 0x8000) >> 16


@kernel
def _typical(rhythm: Record, hour: int) -> float:
    """The median of this hour over the days of the week; NaN until two are known."""
    known, lower, upper = 0, -np.inf, np.inf
    for day in range(hour % 24, WEEK, 24):
        known += _mean(rhythm, day) == _mean(rhythm, day)
    for day in range(hour % 24, WEEK, 24):
        mean, below, above = _mean(rhythm, day), 0, 0
        for other in range(hour % 24, WEEK, 24):
            below += _mean(rhythm, other) < mean
            above += _mean(rhythm, other) > mean
        if mean == mean and 2 * below < known:
            lower = max(lower, mean)
        if mean == mean and 2 * above < known:
            upper = min(upper, mean)
    return (lower + upper) / 2 if known >= 2 else np.nan
