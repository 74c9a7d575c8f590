"""Views, forecasts and scales against slow, obvious twins."""

import math

import numpy as np
import pytest

from detectors.arrays import DAY, HOUR
from detectors.baseline import forecast, scale, views
from detectors.baseline.state import SEASON, SERIES, Forecast
from detectors.baseline.views import LONG, NOISE, SHORT
from detectors.durations import calm_step, hold_step
from detectors.tuning import TUNING
from tests.support.kernels import PACKED, compiled, record


def views_of(errors, unit, jump_unit):
    series, found = record(SERIES), []
    for error in errors:
        found.append(compiled(views.views_of)(series, error, unit, jump_unit, PACKED))
        compiled(views.advance)(series, error, found[-1])
    return np.array(found)


def exponential_means(values, span):
    return np.convolve(values, (1 - 1 / span) ** np.arange(len(values)) / span)[: len(values)]


def test_views(rng):
    errors, limit = 3 * rng.standard_t(2, 200), TUNING.winsor
    residuals = errors / 3
    damped = [
        each if abs(each) <= limit else np.sign(each) * limit * (1 + math.log(abs(each) / limit)) for each in residuals
    ]
    jumps = np.clip(errors - np.r_[0, exponential_means(errors, SHORT)[:-1]], -abs(errors), abs(errors)) / 2
    expected = np.c_[residuals, jumps, exponential_means(damped, SHORT), exponential_means(damped, LONG)]
    np.testing.assert_allclose(views_of(errors, 3.0, 2.0), expected, atol=1e-4)


def test_the_noise_of_each_view_is_about_as_stated(rng):
    mean_absolute = math.sqrt(2 / math.pi)
    assert views_of(rng.normal(size=4000), mean_absolute, mean_absolute).std(axis=0) == pytest.approx(NOISE, rel=0.15)


def learn(series, values):
    for value in values:
        series["rows"] += 1
        level = float(series["level"] + series["trend"])
        compiled(forecast.learn)(series, value, (float(series["mean"]), level, level), 1.0, False, PACKED)


def test_the_constant_is_the_mean_and_the_level_is_holts(rng):
    values, series = rng.normal(0.05 * np.arange(300)), record(SERIES, rows=1, losses=100)
    learn(series, values)
    level = trend = 0.0
    for count, value in enumerate(values, 2):
        alpha = max(2 / count, 1 / TUNING.level_memory)
        beta, before = alpha / 4, level
        level = alpha * value + (1 - alpha) * (level + trend)
        trend = beta * (level - before) + (1 - beta) * trend
    assert [series["mean"], series["level"], series["trend"]] == pytest.approx(
        [np.mean([0, *values]), level, trend], rel=1e-4
    )


def test_one_value_moves_a_forecast_by_the_clip_at_most():
    series = record(SERIES, rows=1e6, losses=[3, 2, 2])
    learn(series, [-1e20])
    expected = -TUNING.clip * np.array([3 / TUNING.mean_memory, 2 / TUNING.level_memory])
    assert [series["mean"], series["level"]] == pytest.approx(expected)


def test_a_more_complex_forecast_must_save_a_share_of_the_error(rng):
    for _ in range(200):
        losses, chosen, errors = rng.uniform(1, 1.4, 3), int(rng.integers(3)), rng.normal(size=3)
        series = record(SERIES, rows=100, losses=losses, forecast=chosen, scale=2)
        compiled(forecast.compare)(series, 5.0, tuple(5 - errors), 0.0, 0.0, True, 0.1, PACKED)
        losses, best = 0.98 * losses + 0.02 * abs(errors), chosen
        for other in Forecast:
            if losses[other] < losses[best] * (1 - TUNING.switch_gain * other * (other > best)):
                best = other
        assert series["losses"] == pytest.approx(losses, rel=1e-5)
        assert (series["forecast"], series["scale"]) == (
            best,
            pytest.approx(
                2 if best == chosen else losses[best] if best == Forecast.SEASON else min(2, losses[best]), 1e-5
            ),
        )


def test_a_shift_is_learned_all_at_once_after_the_hold():
    series, season, normals = record(SERIES, mean=10, level=12, rows=500, season=1), record(SEASON, origin=9), []
    for _ in range(8):
        compiled(forecast.hold)(series, season, 12.0, 30.0, 1 / 8)
        normals.append((series["mean"], series["level"], season["origin"]))
    assert normals == [(10, 12, 9)] * 7 + [(40, 42, 39)]


@pytest.mark.parametrize("slope", [0, 0.4])
def test_the_scale_is_the_mean_absolute_error_at_each_level(rng, slope):
    series, learn_scale = record(SERIES, rows=10, scale=1, jump_scale=1), compiled(scale.learn)
    lifts = rng.uniform(-2, 2, int(3 / TUNING.level_noise_rate))
    for lift, size in zip(lifts, rng.exponential(3 * (1 + slope * lifts)), strict=True):
        series["rows"] += 1
        learn_scale(series, size, 2 * size, lift, 1e-3, PACKED)
    assert [series["scale"], series["jump_scale"]] == pytest.approx([3, 6], rel=0.1)
    assert series["level_noise"] == pytest.approx(slope, abs=0.08)


@pytest.mark.parametrize("gap", [0.01, 5.0, 60.0, HOUR, DAY, 7 * DAY])
def test_spans_need_both_rows_and_time(gap):
    hold = min(max(TUNING.hold_rows, TUNING.hold_seconds / gap), max(TUNING.slow_hold_rows, DAY / gap))
    calm = min(max(TUNING.calm_rows, TUNING.calm_seconds / gap), max(TUNING.slow_hold_rows / 6, DAY / 2 / gap))
    assert [1 / compiled(step)(gap, PACKED) for step in (hold_step, calm_step)] == pytest.approx([hold, calm])
