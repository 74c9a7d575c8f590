"""Alerts are a function of the records and the settings alone."""

import numpy as np
import pytest

from stream.errors import Failure
from stream.pipeline import pipeline as pipeline_module
from stream.pipeline import snapshot
from stream.pipeline.pipeline import Pipeline
from tests.support.streams import eventful, events, new_pipeline, replay


def restored(pipeline):
    return Pipeline.restore(pipeline.save())


def assert_same(one, other):
    np.testing.assert_array_equal(one.scores, other.scores)
    assert one.alerts == other.alerts
    assert one.rejects == other.rejects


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


def test_restoring_keeps_what_river_has_learned(rng):
    records = events(host=np.arange(9000) % 6, v=rng.normal(0, np.repeat([1, 1, 3], 3000)))
    whole = replay(records, key="host")
    assert any(alert.kind == "drift" for alert in whole.alerts)
    assert_same(whole, replay(records, range(150, len(records), 150), restored, key="host"))


def test_eviction_does_not_depend_on_batching(rng, monkeypatch):
    monkeypatch.setattr(pipeline_module, "MOST_KEYS", 4)
    monkeypatch.setattr(pipeline_module, "EVICTION_ROWS", 500)
    records = eventful(rng)
    whole = replay(records, key="host")
    assert_same(whole, replay(records, np.sort(rng.integers(len(records), size=20)), restored, key="host"))
    assert whole.pipeline.keys.names[1:7] != replay(records[:400], key="host").pipeline.keys.names[1:7]


def test_damaged_or_newer_state_is_refused(monkeypatch):
    saved = new_pipeline().save()
    for damaged in (saved[:-1], saved[:5], saved[:40] + b"?" + saved[41:]):
        with pytest.raises(Failure, match="damaged"):
            Pipeline.restore(damaged)
    monkeypatch.setattr(snapshot, "FORMAT", 0)
    with pytest.raises(Failure, match="Upgrade"):
        Pipeline.restore(saved)
