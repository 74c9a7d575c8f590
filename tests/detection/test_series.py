"""Each series is judged against its own past: its schedules, cycles and shapes, whatever shares its topic."""

import numpy as np
import pytest

from tests.support.detection import DAY, at_most, office_hours, paged, wandering
from tests.support.streams import events, replay, timed


def fleet(gap, v, **settings):
    """`v` is (report, host)."""
    hosts = v.shape[1]
    return replay(events(gap / hosts, host=np.arange(v.size) % hosts, v=v.ravel()), key="host", **settings)


def later(run, offset):
    return [at for at in run.paged_at if at > offset]


def test_constant_fields_and_a_lone_key_change_nothing(rng):
    v = wandering(rng, 3000) + 25 * (rng.random(3000) < 0.002)
    alone = replay(events(300, v=v))
    assert alone.pages
    assert replay(events(300, v=v, shard=[1] * 3000, zone=["eu"] * 3000)).paged_at == alone.paged_at
    np.testing.assert_array_equal(fleet(300, v[:, None], silence=False).scores, alone.scores)


def test_wild_neighbours_do_not_hide_a_steady_key(rng):
    v = np.c_[rng.normal(30, 1, (4000, 2)), rng.lognormal(3, 1.5, (4000, 6))]
    v[3500:3520, 0] += 15
    assert paged(fleet(60, v), 8 * 3500, 8 * 3505).key == "0"


@pytest.mark.parametrize("noise", ["lognormal", "student", "counts"])
def test_a_fleet_of_noise_is_quiet(rng, noise):
    draws = {"lognormal": rng.lognormal(0, 1, (2000, 30)), "student": rng.standard_t(4, (2000, 30))}
    at_most(fleet(300, draws.get(noise, rng.poisson(0.1, (2000, 30)))), 2)


@pytest.mark.parametrize("fault", ["at noon", "missing"])
def test_a_ten_minute_job_is_quiet_from_its_third_night_and_pages_when_it_is_off_schedule(rng, fault):
    minutes = np.arange(12 * 1440)
    running, start = (minutes % 1440 - 187) // 10 == 0, 10 * 1440 + (720 if fault == "at noon" else 187)
    running[start : start + 10] = fault == "at noon"
    run = replay(events(cpu=rng.normal(15, 1, len(minutes)) + 50 * running * rng.normal(1, 0.03, len(minutes))))
    assert later(run, 2 * 1440) == [paged(run, start, start + 75).source.offset]


def test_a_cycle_that_is_no_part_of_a_day_is_found(rng):
    v = 10 * np.sin(2 * np.pi * np.arange(9000) / 70)
    v[8000:8200] = 0
    run = replay(events(v=v + rng.normal(100, 0.5, 9000)))
    paged(run, 8000, 8070, pattern="rhythm")
    assert later(run, 1000)[0] >= 8000


def test_daily_totals_have_a_week_and_a_day_of_the_month(rng):
    days = np.arange(200)
    dates = np.datetime64("2024-03-04") + days
    v = np.where(days % 7 < 5, 1000, 300) + 900 * (dates == dates.astype("datetime64[M]")) + rng.normal(0, 15, 200)
    v[191] -= 500
    run = replay(events(DAY, v=v))
    assert later(run, 70) == [191]


def test_a_short_series_is_scored(rng):
    v = rng.normal(100, 2, 50)
    v[40] = 300
    assert replay(events(DAY, v=v)).paged_at == [40]


def test_noise_may_depend_on_the_hour(rng):
    v = rng.normal(50, 12 - 11 * office_hours(288 * 14, 300))
    v[288 * 12 + 150 : 288 * 12 + 160] += 22
    run = replay(events(300, v=v))
    paged(run, 288 * 12 + 150, 288 * 12 + 156)
    assert len(later(run, 288 * 5)) <= 2


def test_a_saw_tooth_is_quiet_until_it_climbs_far_past_its_top(rng):
    climbed = rng.normal(20, 1, 6000).cumsum()
    v = 200 + climbed % 700
    v[5000:5200] = v[5000] + climbed[5000:5200] - climbed[5000]
    run = replay(events(v=v))
    assert later(run, 500)[0] in range(5000, 5200)


def test_each_key_finds_out_whether_it_is_a_counter(rng):
    v = np.c_[rng.normal(40, 2, 2000), rng.poisson(500, 2000)]
    v[1500] = 90, 2000
    v[:, 1] = v[:, 1].cumsum()
    patterns = {page.key: page.fields[0].pattern for page in fleet(60, v).pages}
    assert patterns == {"0": "level", "1": "increase"}


def test_a_gauge_that_only_rose_at_first_is_a_gauge(rng):
    v = np.r_[np.arange(150.0), rng.normal(150, 1, 2000)]
    v[1800:1850] = 2
    paged(replay(events(v=v)), 1800, pattern="level")


def test_start_up_values_do_not_blind_it(rng):
    v = rng.normal(20, 1, 2000)
    v[:6], v[1500] = 65_535, 60
    paged(replay(events(v=v)), 1500)


@pytest.mark.parametrize(("per_day", "routine"), [(12, True), (0.4, False)])
def test_only_frequent_bursts_become_routine(rng, per_day, routine):
    v = rng.normal(10, 1, 288 * 24)
    starts = (np.arange(1, 24 * per_day - 1) * 288 / per_day).astype(int)
    starts += rng.integers(-8, 9, len(starts)) * (1 if routine else 9)
    v[starts] = v[starts + 1] = 70
    late = later(replay(events(300, v=v)), 288 * 3)
    assert len(late) <= 1 if routine else late == starts[starts > 288 * 3].tolist()


def test_a_thin_window_is_trusted_as_far_as_its_count_allows(rng):
    counts = np.tile(np.repeat([3, 60], 30), 10)
    counts[450:453] = 60
    seconds = np.repeat(60 * np.arange(600), counts) + np.concatenate([np.linspace(0, 59, n) for n in counts])
    failed = (rng.random(len(seconds)) < 0.01) | (seconds // 60 == 451)
    run = replay(
        timed(seconds, failed=failed), window=60.0, silence=False, aggregates=("errors = share(failed = true)",)
    )
    assert [(page.fields[0].value, page.fields[0].low >= 0) for page in run.pages] == [(1, True)]


def test_overlapping_windows_of_noise_are_quiet(rng):
    at_most(fleet(60, rng.normal(40, 3, (2500, 6)), window=3600.0, step=120.0), 1)


def test_a_second_fault_on_a_key_is_a_second_incident(rng):
    memory, disk = rng.normal(40, 0.5, (2, 3000))
    memory[2000:] += 20
    disk[2100:2150] += 40
    run = replay(events(memory=memory, disk=disk))
    assert [(page.source.offset, page.fields[0].name) for page in run.pages] == [(2000, "memory"), (2100, "disk")]
    assert [run.ending(page).reason for page in run.pages] == ["new_normal", "recovered"]
