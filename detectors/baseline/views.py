"""The four ways in which a value's error is looked at, all in units of its series' scale."""

from enum import IntEnum

import numpy as np

from detectors.arrays import Record, inlined


class View(IntEnum):
    RESIDUAL = 0  # the error of the forecast
    JUMP = 1  # the error less the mean of the last few, but no more than the error: a return is no jump
    SHORT_MEAN = 2  # of the last errors
    LONG_MEAN = 3


VIEWS = len(View)
SHORT, LONG = 4, 16  # values; an exponential mean moves by 1 / SHORT of each
# Each view's standard deviation under independent normal noise: sqrt(pi / 2), times 1 / sqrt(2 n - 1) for a mean.
NOISE = tuple(float(np.sqrt(np.pi / 2 / (2 * n - 1))) for n in (1, 1, SHORT, LONG))
FAR = 1e30  # the limit of single precision, with room to spare


@inlined
def within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def views_of(
    series: Record, error: float, scale: float, jump_scale: float, tuning: Record
) -> tuple[float, float, float, float]:
    residual = within(error / scale, FAR)
    size, limit = abs(residual), tuning.winsor
    damped = np.copysign(limit * (1 + np.log(size / limit)), residual) if size > limit else residual
    return (
        residual,
        within(within(error - series.recent_error, abs(error)) / jump_scale, FAR),
        series.short_mean + (damped - series.short_mean) / SHORT,
        series.long_mean + (damped - series.long_mean) / LONG,
    )


@inlined
def advance(series: Record, error: float, views: tuple[float, float, float, float]) -> None:
    series.recent_error += (error - series.recent_error) / SHORT
    series.short_mean, series.long_mean = views[2], views[3]


@inlined
def clear(series: Record) -> None:
    """When a burst is over, so that the ordinary values after it do not score."""
    series.recent_error, series.short_mean, series.long_mean = 0, 0, 0
