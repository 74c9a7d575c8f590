"""Logs, roles that are revised, and keys that have several series."""

import json

import numpy as np
import pytest

from detectors.model import Model
from stream.config.settings import Settings
from stream.state import snapshot
from tests.support.streams import START, events, replay, timed


def restored(pipeline):
    return snapshot.restore(snapshot.save(pipeline))


def roles(run):
    return {name: run.pipeline.schema.role_of(name) for name in run.pipeline.schema.fields if name != "timestamp"}


def test_the_fields_of_a_log(rng):
    n = 100
    columns = {
        "status": rng.choice([200, 304], n),
        "area_code": rng.choice([201, 202], n),
        "request_time": rng.random(n),
        "app": ["1.14.2"] * n,
        "version": [3] * n,
        "upstream": ["10.0.0.7:8080"] * n,
        "node": ["web-7d9f8c6b54-x2x9q"] * n,
    }
    assert roles(replay(events(**columns))) == {
        "status": "category (an HTTP status)",
        "area_code": "number",
        "request_time": "number (a latency)",
        "app": "ignored (a version)",
        "version": "ignored (a version)",
        "upstream": "ignored (an address)",
        "node": "ignored (an address)",
    }


def test_a_window_has_the_share_of_each_class_of_error():
    status = np.where(np.arange(300) < 130, 200, np.tile([502, 503, 404, 204, 200], 60))
    found = replay(timed(range(300), status=status), window=60.0).windows[None, START + 240]
    assert found == pytest.approx({"count": 60, "status.share(4xx)": 0.2, "status.share(5xx)": 0.4})


@pytest.mark.parametrize("window", [None, 120.0])
@pytest.mark.parametrize("first", [["None"] * 300, list(range(300))], ids=["None", "sequence"])
def test_a_field_is_watched_once_it_proves_to_be_a_measurement(rng, first, window):
    load = [*first, *(rng.normal(50, 2, 2700) + 500 * (np.arange(2700) == 2500)).tolist()]
    rows = [{"ts": START + 60 * i, "load": value, "n": i, "other": rng.normal()} for i, value in enumerate(load)]
    records = [json.dumps(row).encode() for row in rows]
    run = replay(records, window=window)
    assert (roles(run)["load"], roles(run)["n"]) == ("number", "ignored (a sequence number)")
    (page,) = (page for page in run.pages if page.fields[0].name.startswith("load"))
    assert page.source.offset == (2803 if window else 2800)
    assert replay(records, [100, 490, 511, 512, 513], restored, window=window).alerts == run.alerts


def readings(rng, devices, sensor_major=False):
    levels = {"heat": 20, "pressure": 100_000, "hum": 0.01}
    pairs = [(f"d{i}", sensor) for i in range(devices) for sensor in levels]
    pairs = sorted(pairs, key=lambda pair: pair[1]) if sensor_major else pairs
    return [
        {"ts": START + 60 * minute, "device": d, "sensor": s, "value": levels[s] * rng.normal(1, 0.01)}
        for minute in range(9000 // len(pairs))
        for d, s in pairs
    ]


@pytest.mark.parametrize(
    ("devices", "sensor_major", "settings"),
    [
        (3, False, {"key": "device"}),
        (3, False, {"key": "device", "window": 120.0}),
        (3, False, {}),
        (20, True, {"key": "device"}),
    ],
)
def test_rows_at_one_time_that_a_category_tells_apart_are_series(rng, devices, sensor_major, settings):
    rows = readings(rng, devices, sensor_major)
    next(row for row in rows[8500:] if (row["device"], row["sensor"]) == ("d1", "heat"))["value"] = 40
    records = [json.dumps(row).encode() for row in rows]
    run = replay(records, **settings)
    (page,) = (page for page in run.pages if page.source.offset > 8000)
    assert (page.labels, len(run.pipeline.series)) == ({"device": "d1", "sensor": "heat"}, 3 * devices)
    assert "sensor=heat" in page.summary
    assert replay(records, [40, 127, 200, 5000], restored, **settings).alerts == run.alerts


def test_a_category_that_merely_varies_within_a_second_is_no_tag(rng):
    n = 9000
    columns = {"method": rng.choice(["GET", "PUT"], n), "page": [f"p{i}" for i in rng.integers(500, size=n)]}
    run = replay(timed(np.arange(n) // 4, ms=rng.random(n), **columns))
    assert (roles(run)["method"], roles(run)["page"]) == ("category", "category")


@pytest.mark.parametrize("window", [None, 120.0])
def test_ignoring_a_field_or_ceasing_to_keeps_the_other_models(rng, window):
    spikes = {
        name: rng.normal(50, 2, 4000) + 500 * (np.arange(4000) == at)
        for name, at in zip("abc", (3200, 1550, 3600), strict=True)
    }
    records = events(**spikes)
    pipeline = restored(replay(records[:1500], ignore=("c",), window=window).pipeline)
    pipeline.adopt(Settings(ignore=("a",), window=window))
    assert [page.fields[0].name[0] for page in replay(records[1500:], pipeline=pipeline).pages] == ["b", "c"]


def test_the_events_that_gave_the_roles_are_learned_too(monkeypatch, rng):
    seen, judge = [], Model.judge
    monkeypatch.setattr(Model, "judge", lambda model, rows: seen.append(rows) or judge(model, rows))
    v, zone = rng.normal(size=50), rng.choice(["a", "b"], 50)
    run = replay(events(v=v, zone=zone, host=["x", "y"] * 25), [5, 31, 32], restored, key="host")
    assert np.concatenate([rows.values[:, 0] for rows in seen]).tolist() == v.tolist()
    assert (seen[0].silent.sum(), seen[0].slots[:3].tolist(), seen[0].elapsed[30]) == (31, [1, 2, 1], 1800)
    assert [offset for result in run.outcomes for scored in result.scored for offset in scored.offsets] == [*range(50)]


def test_a_rule_on_a_status_still_holds():
    assert replay(events(status=[200] * 99 + [503]), rules=("status = max 499",)).paged_at == [99]
