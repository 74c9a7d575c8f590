"""Each kind of anomaly pages, once, with the right field and the right account of it."""

import numpy as np
import pytest

from tests.support.detection import at_most, office_hours, paged, wandering
from tests.support.streams import events, replay


@pytest.fixture(params=[None, "host"], ids=["no key", "one key"])
def key(request):
    return request.param


def run_of(key, step=60, **fields):
    rows = len(next(iter(fields.values())))
    return replay(events(step, host=["a"] * rows, **fields), key=key, ignore=() if key else ("host",))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_spike(rng, key, sign):
    v = rng.normal(100, 2, 3000)
    v[2500] += sign * 20
    run = run_of(key, v=v)
    blamed = paged(run, 2500, pattern="level").fields[0]
    assert (blamed.low, blamed.expected, blamed.high) == pytest.approx((95, 100, 105), abs=1.5)
    assert run.anomalous.sum() == 1


def test_a_level_shift_too_small_to_see_in_one_value(rng, key):
    v = rng.normal(100, 2, 4000)
    v[3000:] += 5
    run = run_of(key, v=v)
    paged(run, 3000, 3040)
    at_most(run, 1)


def test_noise_that_grows_pages_and_is_then_learned(rng, key):
    run = run_of(key, v=rng.normal(100, np.repeat([2, 10], [3000, 3000])))
    paged(run, 3000, 3100)
    assert max(run.paged_at) < 5000


@pytest.mark.parametrize("decimals", [1, 6])
def test_a_stuck_sensor(rng, key, decimals):
    v = (20 + 3 * wandering(rng, 4000)).round(decimals)
    v[3000:3300] = v[2999]
    run = run_of(key, v=v, other=rng.normal(0, 1, 4000))
    assert "v is stuck at" in paged(run, 3000, 3060, field="v", pattern="stuck").summary
    at_most(run, 2)


def test_a_peak_that_fails_to_come(rng, key):
    busy = office_hours(288 * 12, 300)
    busy[288 * 10 : 288 * 11] = 0
    run = run_of(key, 300, orders=100 + 400 * busy + rng.normal(0, 8, len(busy)))
    page = paged(run, 288 * 10 + 96, 288 * 10 + 120, pattern="rhythm")
    assert page.fields[0].expected > 140
    assert run.ending(page).reason == "recovered"
    assert [offset for offset in run.paged_at if offset > 288 * 10 + 230] == []


def test_a_sunday_that_looks_like_a_monday(rng, key):
    busy = office_hours(96 * 35, 900, weekends=True)
    busy[96 * 34 :] = busy[:96]
    run = run_of(key, 900, orders=100 + 400 * busy + rng.normal(0, 8, len(busy)))
    assert paged(run, 96 * 14, 96 * 35).source.offset in range(96 * 34 + 32, 96 * 34 + 44)


@pytest.mark.parametrize("series", [False, True])
def test_one_odd_field_among_forty(rng, key, series):
    fields = {f"f{i}": 100 + 2 * (wandering(rng, 3000) if series else rng.normal(0, 1, 3000)) for i in range(40)}
    fields["f17"][2500] += 24
    run = run_of(key, **fields)
    assert paged(run, 2500, field="f17").fields[0].share > 0.8
    at_most(run, 2)


def test_ordinary_values_in_a_broken_relation(rng, key):
    cpu = rng.normal(45, 10, 4000)
    memory = 0.8 * cpu + rng.normal(0, 1.5, 4000)
    cpu[3500], memory[3500] = 30, 48
    run = run_of(key, cpu=cpu, memory=memory, **{f"f{i}": rng.normal(0, 1, 4000) for i in range(10)})
    blamed = {field.name: field for field in paged(run, 3500, pattern="relation").fields}
    assert blamed["cpu"].share + blamed["memory"].share > 0.7
    assert blamed["memory"].expected == pytest.approx(24, abs=2)
    at_most(run, 1)


def test_a_broken_relation_between_series(rng, key):
    cpu = 45 + 10 * wandering(rng, 5000)
    memory = 0.8 * cpu + rng.normal(0, 0.5, 5000)
    memory[4000:4100] += 12 * np.sign(45 - cpu[4050])
    paged(run_of(key, cpu=cpu, memory=memory), 4000, 4010)


def test_a_point_between_clusters(rng, key):
    points = np.array([[-3, 0], [3, 0], [0, 4]])[rng.integers(0, 3, 4000)] + rng.normal(0, 0.2, (4000, 2))
    points[3500] = 0, 0
    run = run_of(key, x=points[:, 0], y=points[:, 1])
    paged(run, 3500)
    at_most(run, 1)


@pytest.mark.parametrize("shares", [[0.25] * 4, [0.9, 0.07, 0.025, 0.005]])
def test_a_run_of_a_category_never_seen(rng, key, shares):
    country = rng.choice(["DE", "FR", "GB", "NL"], 6000, p=shares)
    country[5000:5020] = "AQ"
    run = run_of(key, country=country, amount=rng.normal(40, 5, 6000))
    assert paged(run, 5000, 5019, field="country", pattern="rare").fields[0].value == "AQ"
    at_most(run, 2)


def test_attacks_that_arrive_in_clusters_outrank_ordinary_events(rng):
    rows, attack = rng.normal(0, 1, (4, 10_000)), rng.random(10_000) < 0.04
    rows[:, attack] = rng.normal(3.5, 0.05, (4, attack.sum()))
    scores = replay(events(1, **dict(zip("abcd", rows, strict=True)))).scores
    assert np.quantile(scores[1000:][attack[1000:]], 0.05) > np.quantile(scores[1000:][~attack[1000:]], 0.9)


def test_fields_that_jump_together_without_setting_a_record(rng):
    fields = {name: 10 * wandering(rng, 6000, 0.995) for name in "abcdef"}
    for name in "abc":
        fields[name][5000] -= 15 * np.sign(fields[name][5000])
    assert {field.name for field in paged(run_of(None, **fields), 5000).fields} <= set("abc")


def test_an_error_share_that_rises_in_windows(rng):
    failed = rng.random(30_000) < np.where(np.arange(30_000) < 27_000, 0.01, 0.3)
    run = replay(events(1, failed=failed), window=60.0, aggregates=("errors = share(failed = true)",))
    paged(run, 27_000, 27_300, field="errors")


def test_the_events_after_an_incident_are_not_anomalous(rng, key):
    v = rng.normal(100, 2, 3000)
    v[2000:2050] += 60
    assert np.flatnonzero(run_of(key, 300, v=v).anomalous).tolist() == list(range(2000, 2050))


def test_a_range_stays_above_zero_if_the_field_does(rng):
    cards = rng.integers(0, 300, 9000)
    amount = (1 + cards % 30) * rng.exponential(1, 9000)
    amount[8000] = 1e6
    assert paged(replay(events(10, card=cards, amount=amount), key="card"), 8000).fields[0].low >= 0


def test_a_weekday_that_looks_like_a_sunday(rng, key):
    busy = office_hours(96 * 42, 900, weekends=True)
    busy[96 * 38 : 96 * 39] = 0
    paged(run_of(key, 900, orders=100 + 400 * busy + rng.normal(0, 8, len(busy))), 96 * 38 + 32, 96 * 38 + 44)
