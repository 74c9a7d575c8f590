import csv
import os

import numpy as np
import pytest

from stream.config.settings import Settings
from stream.formats.files import read_events
from stream.formats.metrics import routed
from stream.formats.metrics.readings import Histogram
from stream.state import snapshot
from tests.support import agents
from tests.support.commands import isowatch, json_lines, write_lines
from tests.support.streams import START, replay

EVERY_WRITER = pytest.mark.parametrize("write", agents.WRITERS, ids=lambda write: write.__name__)
TRIALS = int(os.environ.get("FUZZ_TRIALS", "3"))


def scores(run):
    return np.concatenate([scored.scores for result in run.outcomes for scored in result.scored])


def incidents(run):
    return [(a.status, a.key, a.time, a.summary, a.labels, a.score) for a in run.alerts]


@pytest.mark.parametrize("settings", [{}, {"key": "host"}, {"key": "host", "window": 120.0}], ids=str)
def test_every_format_gives_the_same_scores_and_alerts_in_any_batches(rng, settings):
    rounds = list(agents.rounds(rng, 460))
    first = replay(agents.written(agents.influx, rounds), **settings)
    assert first.pages
    for write in agents.WRITERS[1:]:
        records = agents.written(write, rounds)
        cuts = np.sort(rng.integers(len(records), size=3))
        run = replay(records, cuts, lambda pipeline: snapshot.restore(snapshot.save(pipeline)), **settings)
        assert incidents(run) == incidents(first), write.__name__
        np.testing.assert_array_equal(scores(run), scores(first))


def test_an_alert_names_its_series_and_its_place_in_the_record(rng):
    run = replay(agents.written(agents.telegraf_batch, agents.rounds(rng)), key="tags.host", keep=("plugin_instance",))
    (page,) = (page for page in run.pages if page.source.offset == 450)
    assert (page.key, page.labels) == ("h2", {"host": "h2", "plugin_instance": "/var"})
    assert (page.source.index, page.fields[0].name, page.kept) == (10, "disk.used", {"plugin_instance": "/var"})
    assert page.summary.startswith("h2: disk.used{plugin_instance=/var} ")


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({"fields": ("disk",)}, 6),
        ({"fields": ("fields.busy", "net.sent")}, 6),
        ({"ignore": ("disk.used",)}, 6),
        ({"where": "tags.plugin_instance = /var"}, 3),
        ({"where": "name in (cpu, net) and host != h0"}, 4),
        ({"where": "disk.used > 4e9"}, 3),
    ],
    ids=str,
)
def test_settings_choose_among_metrics(rng, settings, rows):
    run = replay(agents.written(agents.telegraf, agents.rounds(rng, 100)), **settings)
    assert (len(scores(run)), run.total("filtered"), run.warnings) == (100 * rows, 100 * (12 - rows), "")


def test_named_aggregates_span_a_keys_series(rng):
    rounds = list(agents.rounds(rng, 5))
    aggregates = ("disks = sum(disk.used)", "busy = max(fields.busy)")
    run = replay(agents.written(agents.telegraf, rounds), key="host", window=60.0, aggregates=aggregates)
    cpu, root, var, _ = (point.value for point in rounds[2][:4])
    assert run.windows["h0", START + 180] == pytest.approx({"disks": root + var, "busy": cpu})


def test_objects_before_the_first_reading_do_not_decide_the_format(rng):
    run = replay(
        [b"junk", b'{"hello": 1}', *agents.written(agents.influx, agents.rounds(rng, 9)), b'{"hello": 1}'], [2]
    )
    assert (run.pipeline.schema.format, run.total("events")) == ("influx", 1 + 9 * 12)
    assert [reject.reason for reject in run.rejects] == ["not_json", "not_as_format"]


def test_a_stored_format_gives_way_only_to_one_with_the_same_columns(rng):
    first, second = agents.rounds(rng, 2)
    pipeline = replay(agents.influx(first)).pipeline
    pipeline.adopt(Settings(format="json"))
    assert "needs another --group" in replay(agents.influx(second), pipeline=pipeline).warnings
    pipeline.adopt(Settings(format="telegraf"))
    assert (replay(agents.telegraf(second), pipeline=pipeline).total("events"), len(pipeline.series)) == (12, 12)


@EVERY_WRITER
def test_a_file_holds_the_same_records(rng, tmp_path, write):
    records, path = agents.written(write, agents.rounds(rng, 3)), tmp_path / "records"
    if write is agents.otlp:
        path.write_bytes(b"".join(len(record).to_bytes(4) + record for record in records))
    else:
        write_lines(path, records := b"\n".join(records).splitlines())
    assert [record for batch in read_events(str(path)) for record in batch] == records


def test_replay_of_otlp_messages_end_to_end(rng, tmp_path):
    (path := tmp_path / "metrics.pb").write_bytes(b"".join(agents.written(agents.otlp, agents.rounds(rng))))
    done = isowatch("replay", path, "--key", "host", "--scores", tmp_path / "s.csv")
    assert "format is otlp" in done.stderr
    assert ("h1", "cpu.busy") in [(alert["key"], alert["fields"][0]["name"]) for alert in json_lines(done.stdout)]
    row = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))[6]
    assert [row[name] for name in ("offset", "index", "key")] == ["1", "2", "h1"]
    assert row["series"] == "disk.used{host=h1,plugin_instance=/var}"
    assert "They have: host, plugin_instance" in isowatch("replay", path, "--key", "hots", status=2).stderr


ODD = [
    b"-1",
    b"1e999",
    b"9" * 400,
    b"null",
    b"[]",
    b"{}",
    b'""',
    b'"NaN"',
    b'"\\ud800"',
    b"\\",
    b'"',
    b"\n",
    b"\x1d",
    b"0",
]


def mutated(record, rng):
    """With a few bytes, or one whole value, replaced."""
    start = rng.integers(len(record) + 1)
    if rng.random() < 0.5:
        return record[:start] + rng.bytes(rng.integers(3)) + record[start + rng.integers(3) :]
    start = max(record.find(b":", start), record.find(b"=", start)) + 1
    ends = [end for mark in (b",", b"}", b"]") if (end := record.find(mark, start)) > 0]
    return record[:start] + ODD[rng.integers(len(ODD))] + record[min(ends, default=start) :]


def with_histograms(write, points):
    time, nanoseconds = points[0].time, f"{points[0].time}000000000"
    total = time - START
    if write is agents.prometheus:
        return [agents.prometheus_sample("m_bucket", {"le": le}, time, total) for le in ("1", "2", "+Inf")]
    point = {"timeUnixNano": nanoseconds, "startTimeUnixNano": "1", "count": str(2 * total)}
    buckets = {"offset": 3, "bucketCounts": [str(total)] * 2}
    kinds = {
        "histogram": {"explicitBounds": [1], "bucketCounts": buckets["bucketCounts"]},
        "exponentialHistogram": {"scale": 1, "positive": buckets, "negative": buckets},
        "summary": {"quantileValues": [{"quantile": 0.5, "value": 1}]},
    }
    message = agents.otlp_message(({}, [{"name": k, k: {"dataPoints": [point | own]}} for k, own in kinds.items()]))
    part = routed.Part("otlp", [("h", Histogram([1, np.inf], [total, total], True), time), ("g", 1.0, time)], [0, 4])
    encoded = {agents.otlp: [agents.as_protobuf(message), routed.pack(part)], agents.otlp_json: agents._json([message])}
    return encoded.get(write, [])


@pytest.mark.parametrize("write", [agents.prometheus, agents.otlp_json], ids=["prometheus", "otlp"])
def test_a_restore_in_the_middle_of_a_histogram_changes_nothing(rng, write):
    records = [record for points in agents.rounds(rng, 6) for record in with_histograms(write, points)]
    runs = replay(records), replay(records, range(1, len(records)), lambda p: snapshot.restore(snapshot.save(p)))
    whole, cut = (
        [v for r in run.outcomes for s in r.scored if s.detail for v in s.detail.rows.values[:, 0]] for run in runs
    )
    assert len(whole) >= 15
    assert whole == cut


@EVERY_WRITER
@pytest.mark.parametrize(
    "settings", [{}, {"key": "host", "window": 120.0, "where": "value > 0"}], ids=["rows", "windows"]
)
def test_no_bytes_crash_a_parser_or_what_follows(rng, write, settings):
    for _ in range(TRIALS):
        good = [r for points in agents.rounds(rng, 40, 2) for r in (*write(points), *with_histograms(write, points))]
        run = replay([good[0], *(mutated(r, rng) if rng.random() < 0.6 else r for r in good)], flag=True, **settings)
        assert run.rejects
        assert run.total("events")
        snapshot.restore(snapshot.save(run.pipeline))


@pytest.mark.parametrize("name", ["disk.used", "fields.used", "disk"])
def test_a_rule_holds_for_its_metric_alone(rng, name):
    run = replay(agents.written(agents.telegraf, agents.rounds(rng, 3, hosts=1)), rules=(f"{name} = min 3e9",))
    assert [(page.key, page.fields[0].pattern) for page in run.pages] == [
        ("disk.used{host=h0,plugin_instance=/var}", "limit")
    ]
