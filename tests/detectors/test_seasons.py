"""Profiles, periods and schedules against slow, obvious twins."""

import datetime
import itertools

import numpy as np
import pytest

from detectors.arrays import DAY, HOUR
from detectors.baseline import periods, schedules, seasonality
from detectors.baseline.state import CYCLES, PROBE, SEASON, SLOTS
from detectors.tuning import TUNING
from tests.support.kernels import PACKED, compiled, record

pack, unpack = compiled(seasonality.pack), compiled(seasonality.unpack)


def hourly_season():
    season = record(SEASON, stride=1)
    seasonality.start(season, DAY, HOUR, 0.0, 0.0)
    return season


def test_bfloat16_keeps_eight_significant_bits(rng):
    values = (rng.normal(size=300) * 10 ** rng.uniform(-30, 30, 300)).astype(np.float32).astype(float)
    fractions, exponents = np.frexp(values)
    rounded = np.sign(values) * np.ldexp(np.floor(256 * abs(fractions) + 0.5) / 256, exponents)
    assert [unpack(pack(value)) for value in values] == rounded.tolist()
    assert pack(np.nan) == seasonality.UNKNOWN


def test_day_of_month():
    for day in range(-800, 47_000, 11):
        date, after = (datetime.date(1970, 1, 1) + datetime.timedelta(days) for days in (day, day + 1))
        assert compiled(seasonality.day_of_month)(day) == (30 if after.day == 1 else date.day - 1)


@pytest.mark.parametrize("slots", [2, 7, SLOTS])
def test_typical_is_the_median_of_three_or_more_cycles(rng, slots):
    for missing in np.linspace(0, 0.9, 10):
        means = rng.integers(-4, 5, (CYCLES, slots)).astype(float)  # with many ties
        means[rng.random(means.shape) < missing] = np.nan
        season = record(SEASON, slots=slots)
        season["means"][: means.size] = [pack(mean) for mean in means.ravel()]
        expected = [np.nanmedian(column) if np.isfinite(column).sum() >= 3 else np.nan for column in means.T]
        np.testing.assert_array_equal(
            [seasonality.typical(season, slot - 3 * slots) for slot in range(slots)], expected
        )


def test_the_profile_joins_the_middles_of_slots(rng):
    season = record(SEASON, width=100, phase=20, slot=7, usual=[4, -2, 10])
    for local in rng.uniform(680, 780, 50):
        expected = np.interp(local, [630, 730, 830], [4, -2, 10])
        assert compiled(seasonality.profile)(season, local) == pytest.approx(expected, abs=1e-5)


def test_what_differed_a_week_ago_is_allowed_and_after_two_weeks_expected():
    season, sundays = hourly_season(), []
    for day, hour in itertools.product(range(21), range(24)):
        season["slot"], odd = 24 * day + hour, (day % 7, hour) == (6, 12)
        compiled(seasonality.look_up)(season, 1.0, False)
        if odd:
            sundays.append((season["usual"][1], season["recalled_low"], season["recalled_high"]))
        season["total"], season["count"] = 2 * (hour + 40 * odd), 2
        compiled(seasonality.record)(season, 1.0)
    assert sundays == [(12, 0, 0), (12, 0, 40), (52, 0, 0)]


def probed(values, stride=1):
    season = record(SEASON, stride=stride)
    full = [compiled(periods.probe)(season, value) for value in values]
    assert full.index(True) == PROBE * stride - 1
    return season


def test_the_difference_function_is_that_of_the_means_of_each_stride(rng):
    values = rng.integers(-50, 50, (PROBE, 4))
    season, means = probed(values.ravel().astype(float), stride=4), values.mean(axis=1)
    for lag in range(1, PROBE):
        assert compiled(periods._difference)(season, lag) == pytest.approx(np.mean((means[lag:] - means[:-lag]) ** 2))


@pytest.mark.parametrize("shape", [np.sin, lambda angle: abs(angle % (2 * np.pi) - np.pi)], ids=["sine", "triangle"])
def test_a_planted_period_is_found(rng, shape):
    for period in rng.uniform(11, PROBE / 3 - 1, 15):
        values = shape(2 * np.pi * (np.arange(PROBE) / period + rng.random())) + rng.normal(0, 0.05, PROBE)
        assert periods.period_of(probed(values), 0.1, TUNING.periodicity) == pytest.approx(period, rel=0.01)
        assert periods.period_of(probed(values), 10.0, TUNING.periodicity) == 0


def test_noise_a_ramp_and_a_constant_have_no_period(rng):
    for values in (*rng.normal(size=(20, PROBE)), np.arange(PROBE, dtype=float), np.ones(PROBE)):
        assert periods.period_of(probed(values), 0.0, TUNING.periodicity) == 0


def test_what_counts_as_recurring():
    for history in range(0, 1 << 16, 13):
        ago = {days for days in range(1, 17) if history >> (days - 1) & 1}
        expected = {1, 2} <= ago or len(ago & set(range(1, 8))) >= 4 or {7, 14} <= ago
        assert compiled(schedules._recurs)(history) == expected


def scheduled(jobs, days):
    """From the sizes of bursts by (day, hour): the highest value allowed and the size missed, where there is one."""
    season, allowed, missed = hourly_season(), {}, {}
    for when in itertools.product(range(days), range(24)):
        size = jobs.get(when, 0)
        season["slot"], season["burst"] = 24 * when[0] + when[1], bool(size)
        season["top"], season["bottom"] = max(size, 0), min(size, 0)
        compiled(schedules.look_up)(season, PACKED)
        if season["scheduled_low"] < np.inf:
            allowed[when] = season["scheduled_high"]
        compiled(schedules.record)(season, 1.0)
        if absent := compiled(schedules.missed)(season):
            missed[when] = absent
    return allowed, missed


def test_a_nightly_job_is_allowed_from_its_third_night_give_or_take_a_slot():
    allowed, missed = scheduled({(day, 3): 100 for day in range(6)}, 6)
    highest = pytest.approx(100 * (1 + TUNING.schedule_margin))
    assert allowed == dict.fromkeys(itertools.product(range(2, 6), (2, 3, 4)), highest)
    assert not missed


@pytest.mark.parametrize("size", [100, -100])
def test_a_job_that_does_not_run_is_missed_a_slot_later(size):
    assert scheduled({(day, 3): size for day in range(8)}, 9)[1] == {(8, 4): size}
    assert not scheduled({(day, 3 + (day == 8)): size for day in range(9)}, 9)[1]


def test_a_weekly_job_is_allowed_on_its_own_day():
    allowed, missed = scheduled({(day, 3): 100 for day in (0, 7, 14)}, 21)
    assert (set(allowed), missed) == ({(14, 2), (14, 3), (14, 4)}, {})


def test_bursts_of_unlike_sizes_or_times_start_no_schedule():
    assert scheduled({(day, 3): 10 * 3**day for day in range(6)}, 6) == ({}, {})
    assert scheduled({(day, 3 + day): 100 for day in range(6)}, 6) == ({}, {})
