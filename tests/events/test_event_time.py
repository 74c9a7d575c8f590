"""Times that producers get wrong, rename or never send."""

import json
from dataclasses import replace

import numpy as np
import pytest

from stream.formats.records import Records
from stream.formats.times import iso
from stream.state import snapshot
from tests.support import agents
from tests.support.commands import isowatch, write_lines
from tests.support.streams import START, new_pipeline, replay

HOSTS = 20


def fleet(rng, rounds=600, period=10, staggered=True):
    seconds = period * (np.arange(rounds * HOSTS) / HOSTS if staggered else np.arange(rounds).repeat(HOSTS))
    return [
        {"ts": START + s, "host": f"h{i % HOSTS}", "ms": rng.normal(100, 5)} for i, s in enumerate(seconds.tolist())
    ]


def run_of(events, **settings):
    records = [json.dumps(event).encode() for event in events]
    run = replay(records, key="host", **settings)
    cuts = np.sort(np.random.default_rng(0).integers(len(records), size=12))
    split = replay(records, cuts, lambda pipeline: snapshot.restore(snapshot.save(pipeline)), key="host", **settings)
    assert (split.alerts, split.total("late"), split.total("strays")) == (
        run.alerts,
        run.total("late"),
        run.total("strays"),
    )
    np.testing.assert_array_equal(times_of(split), times_of(run))
    return run


def times_of(run):
    return np.concatenate([scored.times for result in run.outcomes for scored in result.scored])


def counts_of(run, *hosts):
    return [values["count"] for (host, _), values in run.windows.items() if host in hosts]


@pytest.mark.parametrize("skew", [120, 3600, 2 * 86_400])
@pytest.mark.parametrize("since", [0, 3000])
@pytest.mark.parametrize(("period", "staggered"), [(10, True), (60, False)])
def test_hosts_whose_clocks_are_fast_cost_no_other_host_an_event(rng, skew, since, period, staggered):
    events = fleet(rng, 300, period, staggered)
    for event in events[since:]:
        event["ts"] += skew * (event["host"] in ("h0", "h1", "h2", "h3"))
    run = run_of(events, window=60.0)
    assert run.total("late") <= (0 if since else 6 * HOSTS)  # at the start, it takes some rounds to see the majority
    assert set(counts_of(run, "h4", "h19")[10:]) == {60 // period}
    assert run.pipeline.now == pytest.approx(events[-1]["ts"], abs=30)
    assert "have times far from those of the rest" in run.warnings


def test_a_host_is_one_voice_however_many_series_it_has(rng):
    rounds = [
        [p._replace(time=p.time + 3600 * (p.host == "h1" and minute > 50)) for p in points]
        for minute, points in enumerate(agents.rounds(rng, 100))
    ]
    run = replay(agents.written(agents.influx, rounds), window=60.0)
    assert (run.total("late"), run.total("strays"), run.pipeline.now) == (0, 4 * 49, START + 60 * 99)


@pytest.mark.parametrize(("shift", "step"), [(76_000, 0.01), (76_000, 1), (-3 * 86_400, 10), (-3000, 0.1)])
def test_a_burst_or_a_backfill_costs_only_its_own_events(rng, shift, step):
    events = fleet(rng)
    events[6000:6000] = [{"ts": START + 3000 + shift + i * step, "host": "h9", "ms": 100} for i in range(2000)]
    run = run_of(events, window=60.0)
    assert set(counts_of(run, "h0", "h19")[2:]) == {6}
    assert (run.total("strays"), run.pipeline.now) == (2000, events[-1]["ts"])
    assert "events of h9" in run.warnings


def test_with_no_key_the_clock_comes_back_from_a_long_burst(rng):
    seconds = np.r_[np.arange(3000), 76_000 + np.arange(1500) / 100, 3000 + np.arange(3000)]
    run = replay([json.dumps({"ts": START + second}).encode() for second in seconds.tolist()], window=60.0)
    assert (run.pipeline.now, run.windows[None, START + 4800]["count"]) == (START + 5999, 60)


@pytest.mark.parametrize("gap", [0, 86_400])
def test_the_clock_follows_a_lone_survivor(rng, gap):
    events = fleet(rng, 900)
    events[6000:] = [event | {"ts": event["ts"] + gap} for event in events[6000::HOSTS]]
    run = run_of(events)
    assert run.pipeline.now == events[-1]["ts"]
    assert gap or [page.kind for page in run.pages] == ["silence"]


@pytest.mark.parametrize("name", ["timestamp", "observed"])
@pytest.mark.parametrize("settings", [{}, {"fields": ("ms",), "time": "ts"}], ids=["found", "named"])
def test_a_renamed_time_field_is_found_host_by_host(rng, name, settings):
    events = fleet(rng, 200)
    expected = [event["ts"] for event in events]
    for i, event in enumerate(events):
        if i > 1100 + 50 * (i % HOSTS):
            event[name] = iso(event.pop("ts"))
    run = run_of(events, **settings)
    assert np.count_nonzero(times_of(run) != expected) < 32
    assert f"now read from {name!r} too" in run.warnings


def test_a_field_that_was_there_all_along_takes_over(rng):
    events = [event | {"received_at": iso(event["ts"])} for event in fleet(rng, 200)]
    last = events[-1]["ts"]
    for event in events[1500:]:
        del event["ts"]
    assert run_of(events).pipeline.now == last


def from_kafka(events, seconds, **settings):
    records = Records.from_file([json.dumps(event).encode() for event in events], 0)
    pipeline = new_pipeline(key="host", **settings)
    return pipeline, pipeline.process(replace(records, timestamps=lambda: np.array(seconds), stamped=True))


def test_when_times_stop_kafkas_are_used(rng):
    events = fleet(rng, 100)
    seconds = [event["ts"] + 0.25 for event in events]
    for event in events[1000:]:
        event["ts"] = "soon"
    pipeline, result = from_kafka(events, seconds)
    assert pipeline.now == seconds[-1]
    assert any("stopped carrying their time" in warning for warning in result.warnings)


@pytest.mark.parametrize("settings", [{}, {"ignore": ("invoice",)}])
@pytest.mark.parametrize(
    ("rows", "member"),
    [
        (slice(0, 1), {"user": {"created_at": "2019-01-01T10:00:00Z"}}),
        (slice(500, 501), {"user": {"created_at": "2019-01-01T10:00:00Z"}}),
        (slice(500, 540), {"invoice": {"date": "04/03/2027"}}),
        (slice(500, 540), {"invoice": {"date": "2027-03-14"}}),
        (slice(None), {"expires": "2031-01-01T00:00:00Z"}),
    ],
)
def test_another_date_does_not_take_the_place_of_kafkas_time(rng, rows, member, settings):
    events = fleet(rng, 100)
    seconds = [event.pop("ts") for event in events]
    for event in events[rows]:
        event |= member
    pipeline, _ = from_kafka(events, seconds, **settings)
    assert (pipeline.now, pipeline.schema.doubt) == (seconds[-1], None)


@pytest.mark.parametrize("spell", [iso, lambda second: int(1000 * second)])
@pytest.mark.parametrize("staggered", [True, False])
def test_the_only_field_that_runs_like_a_clock_is_the_time(rng, spell, staggered):
    events = fleet(rng, 100, staggered=staggered)
    last = events[-1]["ts"]
    for i, event in enumerate(events):
        event |= {"when": spell(event.pop("ts")), "born": iso(rng.integers(10**9))[:10], "rx_bytes": 1.5e9 + 2 * i}
    pipeline = run_of(events).pipeline
    assert (pipeline.schema.times, pipeline.now, "rx_bytes" in pipeline.schema.columns) == (["when"], last, True)


def test_nothing_is_dated_1970_in_silence():
    assert "dated 1970" in replay([b'{"v": 1}'] * 50).warnings
    assert "dated 1970" in replay([b'{"t": %d, "v": 1}' % t for t in range(50)], time="t").warnings


def test_a_file_sorted_by_key_is_refused_and_leaves_the_outputs_alone(rng, tmp_path):
    events = sorted(fleet(rng, 200), key=lambda event: event["host"])
    path = write_lines(tmp_path / "e.jsonl", [json.dumps(event).encode() for event in events])
    (report := tmp_path / "r.html").write_text("yesterday's")
    said = isowatch("replay", path, "--key", "host", "--window", "5m", "--report", report, status=1).stderr
    assert "sorted by key and not by time" in " ".join(said.split())
    assert (report.read_text(), len(list(tmp_path.iterdir()))) == ("yesterday's", 2)
