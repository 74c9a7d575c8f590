"""Bytes that the producers' own code wrote, read from real Kafka."""

import csv
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from influxdb_client import Point
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.sdk.metrics import Counter, Histogram, MeterProvider
from opentelemetry.sdk.metrics.export import AggregationTemporality, InMemoryMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource

from stream.kafka import offsets
from tests.support import agents
from tests.support.commands import eventually, isowatch, json_lines, write_lines
from tests.support.groups import Group
from tests.support.kafka import produce, read_all
from tests.support.streams import START, replay


@pytest.fixture
def group(brokers, topic, tmp_path):
    return Group(brokers, topic, tmp_path)


def watched(group, tmp_path, form):
    """The series that a replay of the topic finds, and the value that a pipeline read last for each."""
    done = isowatch("replay", "--brokers", group.brokers, "--topic", group.topic, "--scores", tmp_path / "s.csv")
    assert f"format is {form}" in done.stderr
    run, values = replay([message.value() for message in read_all(group.brokers, group.topic)]), []
    assert not run.rejects
    for scored in run.outcomes[0].scored:
        values += scored.detail.rows.values[:, 0].tolist()
    rows = csv.DictReader((tmp_path / "s.csv").read_text().splitlines())
    return dict(zip((row["series"] for row in rows), values, strict=True))


@contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


def written_by(group, records, *command):
    group.topics.ensure(group.topic)
    with running(*command) as process:
        eventually(lambda: process.poll() is not None or offsets.ends(group.admin, group.topic, [0])[0] >= records)
        assert process.poll() is None


def program(name, *, required=False):
    if not (path := shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")):
        (pytest.fail if required and os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return path


def total_memory():
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def test_collectd(group, tmp_path):
    (tmp_path / "collectd.conf").write_text(f"""
        Hostname "web-1"
        FQDNLookup false
        Interval 0.2
        BaseDir "{tmp_path}"
        LoadPlugin memory
        LoadPlugin load
        LoadPlugin write_kafka
        <Plugin write_kafka>
          Property "metadata.broker.list" "{group.brokers}"
          <Topic "{group.topic}">
            Format JSON
          </Topic>
        </Plugin>
    """)
    written_by(group, 30, program("collectd", required=True), "-f", "-C", tmp_path / "collectd.conf")
    found = watched(group, tmp_path, "collectd")
    assert {"load.shortterm{host=web-1}", "load.longterm{host=web-1}"} <= found.keys()
    assert 0 < found["memory{host=web-1,type_instance=free}"] < total_memory()


@pytest.mark.parametrize(("data_format", "form"), [("influx", "influx"), ("json", "telegraf")])
def test_telegraf(group, tmp_path, data_format, form):
    (tmp_path / "telegraf.conf").write_text(f"""
        [global_tags]
        site = 'a b,c=d'
        [agent]
        hostname = "web-1"
        interval = "200ms"
        flush_interval = "200ms"
        [[inputs.mem]]
        [[outputs.kafka]]
        brokers = ["{group.brokers}"]
        topic = "{group.topic}"
        data_format = "{data_format}"
    """)
    written_by(group, 3, program("telegraf"), "--config", tmp_path / "telegraf.conf")
    assert watched(group, tmp_path, form)["mem.total{host=web-1,site=a b,c=d}"] == total_memory()


@pytest.mark.parametrize("encoding", ["otlp_proto", "otlp_json"])
def test_the_collector(group, tmp_path, encoding):
    config = {
        "receivers": {"hostmetrics": {"collection_interval": "200ms", "scrapers": {"memory": {}, "load": {}}}},
        "exporters": {"kafka": {"brokers": [group.brokers], "metrics": {"topic": group.topic, "encoding": encoding}}},
        "service": {
            "telemetry": {"metrics": {"level": "none"}},
            "pipelines": {"metrics": {"receivers": ["hostmetrics"], "exporters": ["kafka"]}},
        },
    }
    (tmp_path / "collector.yaml").write_text(json.dumps(config))
    written_by(group, 3, program("otelcol-contrib"), "--config", f"file:{tmp_path}/collector.yaml")
    found = watched(group, tmp_path, "otlp")
    assert "system.cpu.load_average.1m" in found
    assert 0 < found["system.memory.usage{state=free}"] < total_memory()


def test_influxdatas_client(group, tmp_path):
    point = Point("disk io,total").tag("mount point", "/a b,c=d").tag("host", "é").time(START * 10**9)
    fields = {"used %": 1e-7, "files": 2**53, "ok": True, "note": 'a "b", c=1\\'}
    for name, value in fields.items():
        point.field(name, value)
    group.send([point.to_line_protocol().encode()], key=lambda _: None)
    assert watched(group, tmp_path, "influx") == {
        f"disk io,total.{name}{{host=é,mount point=/a b,c=d}}": fields[name] for name in ("used %", "files", "ok")
    }


@pytest.mark.parametrize("temporality", [AggregationTemporality.CUMULATIVE, AggregationTemporality.DELTA])
def test_opentelemetrys_sdk(group, tmp_path, rng, temporality):
    reader = InMemoryMetricReader(preferred_temporality={Counter: temporality, Histogram: temporality})
    views = [View(instrument_name="fine", aggregation=ExponentialBucketHistogramAggregation())]
    resource = Resource({"host.name": "a", "telemetry.sdk.language": "python"})
    meter = MeterProvider([reader], resource, views=views, shutdown_on_exit=False).get_meter("test")
    requests, gauge, records = meter.create_counter("requests"), meter.create_gauge("heat"), []
    histograms = meter.create_histogram("coarse"), meter.create_histogram("fine")
    for slowest in (100, 1000):
        requests.add(5, {"code": 200})
        gauge.set(21.5)
        for ms in rng.uniform(slowest / 2, slowest, 2000).tolist():
            for histogram in histograms:
                histogram.record(ms)
        records.append(encode_metrics(reader.get_metrics_data()).SerializeToString())
    group.send(records, key=lambda _: None)
    found = watched(group, tmp_path, "otlp")
    assert found["requests{code=200,host.name=a}"] == (5 if temporality is AggregationTemporality.DELTA else 10)
    assert found["heat{host.name=a}"] == 21.5
    for name in ("coarse", "fine"):
        assert [found[f"{name}.p{p}{{host.name=a}}"] for p in (50, 95)] == pytest.approx([750, 975], rel=0.03)


def paged(alerts):
    pages = [alert for alert in alerts if alert["status"] == "firing" and alert["severity"] != "info"]
    return {(page["time"], page["key"], page["fields"][0]["name"], *page["labels"].items()) for page in pages}


CASES = [
    *((write, "host") for write in agents.WRITERS[1:] if write is not agents.telegraf),
    (agents.influx, None),
    (agents.otlp, None),
]


@pytest.mark.parametrize(("write", "key"), CASES, ids=lambda each: getattr(each, "__name__", each))
def test_six_randomly_filled_partitions_raise_the_incidents_of_one(group, rng, write, key):
    rounds = list(agents.rounds(rng))
    alone = replay(agents.written(agents.influx, rounds), key=key).pages
    expected = {(page.time, page.key, page.fields[0].name, *page.labels.items()) for page in alone}
    assert len(expected) == len(agents.FAULTS)
    group.send(agents.written(write, rounds), 6, key=lambda _: None, partition=lambda: int(rng.integers(6)))
    group.flags = ["--from", "beginning", *(["--key", key] if key else [])]
    assert "repartitioned" in group.drain()
    assert paged(group.alerts()) == expected

    originals = {(m.partition(), m.offset()): m.value() for m in read_all(group.brokers, group.topic)}
    source, labels = next(
        (alert["source"], alert["labels"]) for alert in group.alerts() if "plugin_instance" in alert["labels"]
    )
    scored = replay([originals[source["partition"], source["offset"]]]).outcomes[0].scored[0]
    series = scored.series[scored.indexes.tolist().index(source.get("index", 0))]
    assert all(value in series for value in labels.values())


def test_replay_merges_a_scattered_topic_and_names_the_original_records(group, rng):
    records = agents.written(agents.telegraf, agents.rounds(rng))
    group.send(records, 6, key=lambda _: None, partition=lambda: int(rng.integers(6)))
    alerts = json_lines(isowatch("replay", "--brokers", group.brokers, "--topic", group.topic, "--key", "host").stdout)
    assert paged(alerts) == {
        (p.time, p.key, p.fields[0].name, *p.labels.items()) for p in replay(records, key="host").pages
    }
    originals = {(m.partition(), m.offset()): json.loads(m.value()) for m in read_all(group.brokers, group.topic)}
    first = alerts[0]
    assert [*originals[first["source"]["partition"], first["source"]["offset"]]["fields"].values()] == [
        first["fields"][0]["value"]
    ]


@pytest.mark.parametrize("partitioner", ["consistent_random", "murmur2_random", "fnv1a_random"])
def test_send_puts_keys_where_the_topics_producer_does(group, tmp_path, partitioner):
    lines = [f"cpu,host=h{i} busy=1 {START}".encode() for i in range(24)]
    group.topics.ensure(group.topic, 6)
    theirs = {"key": lambda line: line.split()[0].partition(b"=")[2], "partitioner": partitioner}
    produce(group.brokers, group.topic, lines[:12], **theirs)
    isowatch(
        "send",
        write_lines(tmp_path / "lines", lines),
        "--brokers",
        group.brokers,
        "--topic",
        group.topic,
        "--key",
        "host",
    )
    produce(group.brokers, group.topic, lines[12:], **theirs)
    messages = read_all(group.brokers, group.topic)
    assert (len(messages), len({(message.key(), message.partition()) for message in messages})) == (48, 24)
