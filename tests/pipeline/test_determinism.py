"""Alerts are a function of the records and the settings alone."""

import numpy as np
import pytest

from stream.pipeline import eviction
from stream.state import snapshot
from tests.support.streams import eventful, events, replay, timed

COUNTS = ("late", "strays", "windows", "filtered", "evicted")


def restored(pipeline):
    return snapshot.restore(snapshot.save(pipeline))


def assert_same(one, other):
    np.testing.assert_array_equal(one.scores, other.scores)
    assert one.alerts == other.alerts
    assert one.rejects == other.rejects
    assert one.flagged == other.flagged
    assert [one.total(count) for count in COUNTS] == [other.total(count) for count in COUNTS]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("settings", [{"key": "host"}, {"budget": 20 / 86_400}], ids=["keyed", "budgeted"])
def test_batching_saving_and_restoring_change_nothing(seed, settings):
    rng = np.random.default_rng(seed)
    records = eventful(rng)
    whole = replay(records, **settings)
    assert len(whole.pages) >= 3
    assert whole.rejects

    single_rows = rng.integers(len(records) - 300) + np.arange(300)
    assert_same(whole, replay(records, np.union1d(rng.integers(len(records), size=200), single_rows), **settings))
    cuts = np.sort([*rng.integers(200, size=4), *rng.integers(len(records), size=30)])
    assert_same(whole, replay(records, cuts, restored, **settings))


def troubled(rng, n=12_000):
    """With disorder, stray times, a gap of a week, a key that stops for a while and one that stops for good."""
    seconds, hosts = np.arange(n) * 2.0 + rng.exponential(4, n), rng.integers(0, 5, n)
    seconds[8000:] += 7 * 86_400
    seconds[rng.integers(100, n, 6)] += rng.choice([-1.7e9, 2e9, 4000], 6)
    seconds[9000:9004] += 3000
    hosts[4000:4600] %= 4
    hosts[10_000:] %= 4
    ms = rng.normal(80, 5, n) * np.where((np.arange(n) % 2500 > 2400) & (hosts == 1), 4, 1)
    return timed(
        seconds, host=hosts, ms=ms, zone=rng.choice(list("abc"), n), user=rng.integers(50, size=n), id=range(n)
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": 60.0, "grace": 10.0},
        {"window": 90.0, "step": 30.0, "where": "zone != c", "aggregates": ("ms = mean(ms)", "users = distinct(user)")},
    ],
    ids=["events", "tumbling", "sliding"],
)
def test_windows_and_silence_do_not_depend_on_batching(rng, settings, monkeypatch):
    monkeypatch.setattr(eviction, "EVICTION_ROWS", 1500)
    records, settings = troubled(rng), settings | {"key": "host", "keep": ("id",), "flag": True}
    whole = replay(records, **settings)
    assert {"outlier", "silence"} <= {page.kind for page in whole.pages}
    assert whole.flagged[0].kept
    single_rows = [*range(1, 60), *range(7990, 8020), *range(8995, 9020)]
    split = replay(records, np.union1d(rng.integers(len(records), size=100), single_rows), **settings)
    cut = replay(records, np.sort([*rng.integers(len(records), size=20), 8001, 9002]), restored, **settings)
    for other in (split, cut):
        assert_same(whole, other)
        assert other.pipeline.due == whole.pipeline.due
    later = whole.pipeline.now + 3600
    assert whole.pipeline.tick(len(records), later).alerts == cut.pipeline.tick(len(records), later).alerts != []


def test_restoring_keeps_what_river_has_learned(rng):
    records = events(host=np.arange(9000) % 12, v=rng.normal(0, np.repeat([1, 1, 5], 3000)))
    whole = replay(records, key="host")
    assert any(alert.kind == "drift" for alert in whole.alerts)
    assert_same(whole, replay(records, range(150, len(records), 150), restored, key="host"))


@pytest.mark.parametrize("window", [None, 600.0])
def test_eviction_does_not_depend_on_batching(rng, monkeypatch, window):
    monkeypatch.setattr(eviction, "MOST_KEYS", 4)
    monkeypatch.setattr(eviction, "EVICTION_ROWS", 500)
    records = eventful(rng)
    whole = replay(records, key="host", window=window)
    assert_same(
        whole, replay(records, np.sort(rng.integers(len(records), size=20)), restored, key="host", window=window)
    )
    assert whole.pipeline.keys.names[1:7] != replay(records[:400], key="host").pipeline.keys.names[1:7]
