"""Lateness, wrong timestamps, gaps and ticks."""

import numpy as np
import pytest

from stream.formats.times import iso
from tests.support.streams import START, new_pipeline, replay, timed

HOURS = 4 * 3600


def slow_at(rng, seconds, first, last):
    return timed(seconds, ms=rng.normal(80, 5, len(seconds)) * np.where((first <= seconds) & (seconds < last), 3, 1))


def test_an_alert_describes_its_window(rng):
    (page,) = replay(slow_at(rng, np.arange(HOURS), 12_000, 12_060), window=60.0, grace=10.0).pages
    assert page.fields[0].name.startswith("ms.")
    assert (page.time, page.window.start, page.window.count) == (iso(START + 12_060), iso(START + 12_000), 60)
    assert (page.window.first_offset, page.window.last_offset, page.source.offset) == (12_000, 12_059, 12_070)


def test_an_event_past_the_grace_is_counted_as_late():
    seconds = np.arange(300.0)
    seconds[[65, 100]] = 30
    run = replay(timed(seconds), window=60.0, grace=10.0)
    assert (run.total("late"), run.windows[None, START + 60]["count"]) == (1, 61)
    assert "--grace" in run.warnings


@pytest.mark.parametrize("off", [-START, 2.3e9, 3600, 200])
@pytest.mark.parametrize("place", [0, 5000])
def test_one_wrong_time_makes_nothing_late(rng, off, place):
    seconds = np.arange(float(HOURS))
    seconds[place] += off
    run = replay(slow_at(rng, seconds, 12_000, 12_060), window=60.0)
    assert [page.time for page in run.pages] == [iso(START + 12_060)]
    assert run.total("late") <= (0 if place else 2)
    assert not place or run.total("strays") == (abs(off) > 86_400)


@pytest.mark.parametrize("off", [2.3e9, 3600])
def test_a_run_of_wrong_times_is_recovered_from(rng, off):
    seconds = np.arange(float(HOURS))
    seconds[5000:5010] += off
    run = replay(slow_at(rng, seconds, 12_000, 12_060), window=60.0)
    assert iso(START + 12_060) in [page.time for page in run.pages]
    assert run.total("late") < 20


def test_a_gap_of_a_week_neither_stalls_nor_pages(rng):
    seconds = np.arange(HOURS) + 7 * 86_400 * (np.arange(HOURS) > 10_030)
    run = replay(slow_at(rng, seconds, seconds[12_000], seconds[12_060]), window=60.0)
    assert [page.window.first_offset for page in run.pages] == [12_000]
    assert (run.total("late"), run.total("strays")) == (0, 0)


def test_ticks_close_the_last_window_and_then_miss_the_topic(rng):
    pipeline = replay(slow_at(rng, np.arange(HOURS), HOURS - 60, HOURS), window=60.0).pipeline
    assert not pipeline.tick(HOURS, pipeline.due - 0.01).windows
    (outlier,) = pipeline.tick(HOURS, pipeline.due).alerts
    assert (outlier.kind, outlier.time) == ("outlier", iso(START + HOURS))
    assert not pipeline.tick(HOURS, pipeline.due - 0.01).alerts
    (silence,) = pipeline.tick(HOURS, pipeline.due).alerts
    assert (silence.kind, silence.key, silence.severity, pipeline.due) == ("silence", None, "critical", np.inf)

    back = replay(timed(HOURS + 600 + np.arange(5), ms=[80] * 5), pipeline=pipeline)
    assert back.ending(silence).reason == "recovered"


def test_a_backlog_after_a_tick_is_not_lost_as_late():
    pipeline = replay(timed(range(600)), window=60.0).pipeline
    for later in (1000, 2000):
        pipeline.tick(600, START + later)
    run = replay(timed(range(600, 1800)), pipeline=pipeline)
    assert run.total("late") <= 3
    assert run.windows[None, START + 720]["count"] == 60


def test_a_tick_before_any_event_or_into_the_past_does_nothing():
    pipeline = new_pipeline(window=60.0)
    pipeline.tick(0, START)
    assert np.isnan(pipeline.now)
    assert pipeline.due == np.inf
    replay(timed(range(50)), pipeline=pipeline).pipeline.tick(50, START)
    assert pipeline.now == START + 49
