"""Three forecasts compete on their mean absolute error: a constant, a level with a trend (Holt 1957), and a season."""

from detectors.arrays import Record, inlined
from detectors.baseline.state import Forecast
from detectors.baseline.views import FAR, SHORT, within
from detectors.calibration import tails

Forecasts = tuple[float, float, float]  # by Forecast


@inlined
def compare(
    series: Record,
    value: float,
    forecasts: Forecasts,
    excused: float,
    fresh: float,
    tried: bool,
    floor: float,
    tuning: Record,
) -> None:
    """Update the losses, and go over to the best forecast. `excused` is the part of the season's error that recurs.

    A season that has only just become known learns its loss at the higher rate `fresh`, and waits until it is `tried`.
    """
    rate, cap = max(2 / series.rows, 1 / tuning.scale_memory), tuning.clip * max(series.losses[1], floor)
    errors = abs(value - forecasts[0]), abs(value - forecasts[1]), abs(value - forecasts[2] - excused)
    for i in range(3):
        series.losses[i] += (max(rate, fresh) if i == 2 else rate) * (min(errors[i], cap) - series.losses[i])
    best = chosen = series.forecast
    for other in range(3 if tried or chosen == Forecast.SEASON.value else 2):
        if series.losses[other] < series.losses[best] * (1 - other * tuning.switch_gain if other > best else 1.0):
            best = other
    if best != chosen:
        if best == Forecast.SEASON.value and series.rows <= tails.BLOCK:  # its errors so far were the season itself
            tails.start(series.tails, 1.0)
        series.scale = series.losses[2] if best == Forecast.SEASON.value else min(series.scale, series.losses[best])
        series.recent_error, series.forecast = within(value - forecasts[best], FAR), best


@inlined
def drop_season(series: Record) -> None:
    if series.forecast == Forecast.SEASON.value and series.losses[2]:
        series.forecast, series.scale = Forecast.LEVEL.value, series.scale * series.losses[1] / series.losses[2]
    series.losses[2] = series.losses[1]


@inlined
def learn(series: Record, value: float, forecasts: Forecasts, floor: float, burst: bool, tuning: Record) -> None:
    change = 0.0 if burst else within(value - series.mean, tuning.clip * max(series.losses[0], floor))
    series.mean += max(1 / series.rows, 1 / tuning.mean_memory) * change
    rate, level = max(2 / series.rows, 1 / tuning.level_memory), forecasts[Forecast.LEVEL.value]
    change = within(value - level, tuning.clip * max(series.losses[1], floor))
    series.level = level + rate * change
    series.trend += rate * rate / 4 * change  # critically damped


@inlined
def learn_offset(series: Record, season: Record, error: float, floor: float, tuning: Record) -> None:
    season.offset += within(error, tuning.clip * max(series.losses[2], floor)) / tuning.level_memory


@inlined
def hold(series: Record, season: Record, expected: float, error: float, step: float) -> None:
    """Learn nothing from an outlying value, until such values have lasted for the hold. Then move there at once."""
    series.shift += (error - series.shift) / (SHORT if series.held else 1)
    series.held += step
    series.level += series.trend
    if series.held >= 1:
        # The new normal may be far noisier, as when a constant series comes alive. A step is sqrt(2) errors.
        series.scale, series.jump_scale = max(series.scale, series.steps / 2), max(series.jump_scale, series.steps / 2)
        series.mean += series.shift
        series.level = expected + series.shift
        if series.season:
            season.origin += series.shift
        series.held, series.rows = 0, min(series.rows, tails.BLOCK)  # the new normal's scale is then learned quickly
