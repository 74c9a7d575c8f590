"""Bursts, counters, stuck values, categories and young series against slow, obvious twins."""

import math
from collections import Counter

import numpy as np
import pytest

from detectors.arrays import DAY
from detectors.baseline import bursts, counters, stuck, young
from detectors.baseline.categories import Rarity
from detectors.baseline.state import BURSTS, CELL, FIRST, PEERS, SERIES
from detectors.baseline.views import LONG, SHORT
from detectors.tuning import TUNING
from tests.support.kernels import PACKED, compiled, record


def after_bursts(times, sizes):
    """In a series with a value a minute. Each burst rises to its size, falls, and is followed by calm."""
    series = record(SERIES, burst_time=-DAY)
    series["tails"]["extremes"] = 3
    for now, size in zip(times, sizes, strict=True):
        for error in (size / 2, size, size / 3, *[0.0] * SHORT):
            compiled(bursts.follow)(series, error, 1.0, now, 60.0, PACKED)
    return series


@pytest.mark.parametrize("count", [3, 12, 60])
def test_the_routine_size_is_the_faded_fourth_largest_burst(rng, count):
    times = (TUNING.burst_spacing + rng.exponential(DAY / 8, count)).cumsum()
    sizes = rng.choice([-1, 1], count) * rng.uniform(5, 50, count)
    series, now = after_bursts(times, sizes), times[-1] + DAY / 3
    for side, sign in enumerate((1, -1)):
        fourths = []
        for time in times:
            faded = (sign * sizes * np.exp((times - time) / TUNING.burst_fade))[times <= time]
            fourths.append(sorted([*faded, *[0] * BURSTS])[-BURSTS] * math.exp((time - now) / TUNING.routine_fade))
        found = compiled(bursts.routine)(series, side, now, PACKED)
        assert found == pytest.approx(TUNING.routine_margin * max(fourths), rel=1e-4)
    largest = max(abs(sizes) * np.exp((times - times[-1]) / TUNING.precedent_fade))
    assert series["precedent"] == pytest.approx(largest, rel=1e-4)


def test_ten_bursts_a_day_are_routine_and_one_a_day_or_one_flapping_incident_is_not():
    def excused(gap):
        return compiled(bursts.routine)(after_bursts(gap * np.arange(30), [1.0] * 30), 0, gap * 30, PACKED)

    assert excused(DAY / 10) > 1
    assert excused(DAY) < 0.1
    assert excused(TUNING.burst_spacing / 30) == 0


def counter_after(values):
    """Whether the series counts as a counter after each value. It starts as a gauge."""
    cell, series, kinds = record(CELL), record(SERIES), []
    for value in values:
        cell["counter"] ^= compiled(counters.changes_kind)(cell, series, float(value))
        series["top"], series["last"] = series["last"] if value < series["last"] else series["top"], value
        kinds.append(bool(cell["counter"]))
    return kinds


def test_which_shapes_are_counters(rng):
    assert counter_after(range(1, 30)).index(True) == counters.ENOUGH - 1
    assert all(counter_after([*range(1, 50), *range(300), *range(100)])[FIRST:])  # restarts from different tops
    assert all(counter_after([*range(1, 500), *range(490, 600)])[FIRST:])  # one fall
    assert not any(counter_after([*range(50)] * 8)[100:])  # a saw-tooth
    assert not any(counter_after([5, 4, *rng.normal(size=300).cumsum()]))
    assert counter_after([5, 4, *range(5, 5 + counters.FALL + FIRST)])[-1]


@pytest.mark.parametrize(
    ("value", "waited", "expected"),
    [(1060, 60, 60), (1060, 70, 60), (1060, 1, 60), (1060, 0, 60), (1180, 180, 60), (990, 60, -10), (3, 60, np.nan)],
    ids=["on time", "late", "early", "same time", "lost reports", "fall", "restart"],
)
@pytest.mark.parametrize("top", [0, 1000])
def test_increase(value, waited, expected, top):
    found = compiled(counters.increase)(record(SERIES, last=1000, top=top), float(value), float(waited), 60.0)
    assert found == pytest.approx(expected, nan_ok=True)


def test_a_run_of_equal_values_is_held_against_the_longest_before(rng):
    series, longest = record(SERIES, rows=4 * LONG, moving=1), 0.0
    for run in [*rng.geometric(0.5, 40) - 1, 60, 3, 90]:
        usual = longest + stuck.LEAST_RUN
        for length in range(1, run + 1):
            series["rows"] += 1
            compiled(stuck.follow)(series, 0.0, 1e-3, PACKED)
            expected = TUNING.stuck_gain * max(math.log2(length / usual), 0)
            assert compiled(stuck.surprise)(series, PACKED) == pytest.approx(expected, abs=1e-4)
        compiled(stuck.follow)(series, 1.0, 1e-3, PACKED)
        longest = max(longest * (1 - 1 / TUNING.mean_memory), min(run, longest + usual))


def test_a_series_that_seldom_moved_is_not_stuck():
    assert compiled(stuck.surprise)(record(SERIES, rows=500, moving=0.01, run=400), PACKED) == 0


def test_the_grain_is_the_unit_of_a_quantised_gauge(rng):
    series = record(SERIES, rows=100)
    for step in 0.25 * rng.integers(3, 9, 100) * rng.choice([-1, 1], 100):
        compiled(stuck.follow)(series, step, 1e-3, PACKED)
    assert series["grain"] == 0.25


def test_rarity_is_whole_halvings_from_the_commonest_category(rng):
    codes, seen, expected = rng.geometric(0.4, 600), Counter(), []
    for code in codes:
        seen[code] += 1
        ratio = max(seen.values()) / (seen[code] + 2 * math.sqrt(seen[code]))
        expected.append(max(math.floor(math.log2(ratio)), 0))
    np.testing.assert_array_equal(Rarity().observe(np.r_[codes, np.nan], frozen=False)[0], [*expected, np.nan])


@pytest.mark.parametrize("count", range(young.OWN, FIRST + 1))
def test_the_summary_of_the_first_values(rng, count):
    for first in rng.standard_cauchy((20, FIRST)):
        values = np.sort(first[:count])
        apart = abs(values - np.median(values))
        if 2 * count >= FIRST:
            apart = apart.clip(0, 4 * apart[1:-1].max())
        found = compiled(young._summary)(record(CELL, first=first), count, np.empty(FIRST))
        assert found == pytest.approx((np.median(values), apart.sum() / (count - 1)))


def test_a_young_scale_is_the_precision_weighted_geometric_mean_with_the_peers(rng):
    blend = compiled(young._blend)
    for own, theirs, variance in rng.lognormal(size=(50, 3)):
        count, scales = int(rng.integers(young.OWN, FIRST)), int(rng.integers(1, 200))
        peers = record(PEERS, scales=scales, log_scale=math.log(theirs), log_variance=variance)
        precisions = (count - 1) / young.LOG_VARIANCE, 1 / (variance + FIRST / scales)
        mean = math.exp(np.average(np.log([own, theirs]), weights=precisions))
        assert blend(own, count, peers) == pytest.approx((mean, 1 / sum(precisions)))
        assert blend(0.0, count, peers) == pytest.approx((theirs, 1 / precisions[1]))
        assert blend(own, count, record(PEERS)) == pytest.approx((own, 1 / precisions[0]))
    assert blend(0.0, FIRST, record(PEERS)) == (0, 0)


@pytest.mark.parametrize("deviation", [0, 1])
def test_peers_learn_how_much_true_scales_differ(rng, deviation):
    peers = record(PEERS)
    for true in rng.lognormal(2, deviation, 1000):
        own = compiled(young._summary)(record(CELL, first=rng.normal(0, true, FIRST)), FIRST, np.empty(FIRST))[1]
        compiled(young.lend_scale)(peers, own, FIRST)
    assert peers["log_scale"] == pytest.approx(2 + math.log(2 / math.pi) / 2, abs=0.06 + 0.15 * deviation)
    assert peers["log_variance"] == pytest.approx(deviation**2, abs=0.04 + 0.25 * deviation)
