"""The same readings, as each agent would write them."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from google.protobuf import json_format
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from stream.formats.times import iso
from tests.support.streams import START

FAULTS = {(400, "h1", "cpu.busy"), (450, "h2", "disk.used"), (500, "h0", "net.sent")}  # minute, host and metric


class Point(NamedTuple):
    time: int
    host: str
    plugin: str
    field: str
    device: str  # the one tag besides the host, named as collectd names it
    value: float

    @property
    def tags(self):
        return {"host": self.host} | ({"plugin_instance": self.device} if self.device else {})


def rounds(rng: Any, minutes: int = 540, hosts: int = 3) -> Iterator[list[Point]]:
    """For each minute, the points of all hosts: gauges of unlike sizes and a counter, with FAULTS."""
    sent = [10**9 * (1 + host) for host in range(hosts)]
    for minute in range(minutes):
        points = []
        for i in range(hosts):
            cpu, disk, net = ((minute, f"h{i}", metric) in FAULTS for metric in ("cpu.busy", "disk.used", "net.sent"))
            sent[i] += int(rng.normal(1e6, 3e4) * (20 if net else 1))
            values = {
                ("cpu", "busy", ""): rng.normal(30 + 60 * cpu, 2),
                ("disk", "used", "/"): rng.normal(8e9, 1e6),
                ("disk", "used", "/var"): rng.normal(2e9 * (1 + disk), 1e6),
                ("net", "sent", "eth0"): sent[i],
            }
            points += [Point(START + 60 * minute, f"h{i}", *name, round(float(v), 3)) for name, v in values.items()]
        yield points


def influx(points):
    def line(point):
        tags = "".join(f",{tag}={value}" for tag, value in point.tags.items())
        return f"{point.plugin}{tags} {point.field}={point.value} {point.time}000000000"

    return [line(point).encode() for point in points]


def influx_batch(points):
    return [b"\n".join(influx(points))]


def _telegraf(point):
    return {"fields": {point.field: point.value}, "name": point.plugin, "tags": point.tags, "timestamp": point.time}


def telegraf(points):
    return _json(map(_telegraf, points))


def telegraf_batch(points):
    return _json([{"metrics": list(map(_telegraf, points))}])


def collectd(points):
    return _json(
        [
            {"values": [p.value], "dstypes": ["gauge"], "dsnames": ["value"], "time": p.time, "interval": 60}
            | {"host": p.host, "plugin": p.plugin, "plugin_instance": p.device, "type": p.field, "type_instance": ""}
        ]
        for p in points
    )


def prometheus_sample(name, tags, time, value):
    sample = {"timestamp": iso(time), "value": str(value), "name": name, "labels": {"__name__": name} | tags}
    return json.dumps(sample).encode()


def prometheus(points):
    return [prometheus_sample(f"{p.plugin}.{p.field}", p.tags, p.time, p.value) for p in points]


def attributes(tags):
    return [{"key": tag, "value": {"stringValue": value}} for tag, value in tags.items()]


def otlp_message(*resources):
    """Each resource is its tags and its metrics."""
    listed = [{"resource": {"attributes": attributes(tags)}, "scopeMetrics": [{"metrics": m}]} for tags, m in resources]
    return {"resourceMetrics": listed}


def as_protobuf(message):
    return json_format.ParseDict(message, MetricsData()).SerializeToString()


def _otlp(points):
    def metric(p):
        point = {"attributes": attributes({"plugin_instance": p.device}), "timeUnixNano": f"{p.time}000000000"}
        return {"name": f"{p.plugin}.{p.field}", "gauge": {"dataPoints": [point | {"asDouble": p.value}]}}

    return otlp_message(
        *(({"host": host}, list(map(metric, own))) for host, own in groupby(points, attrgetter("host")))
    )


def otlp_json(points):
    return _json([_otlp(points)])


def otlp(points):
    return [as_protobuf(_otlp(points))]


WRITERS = (influx, influx_batch, telegraf, telegraf_batch, collectd, prometheus, otlp_json, otlp)


def written(write: Any, all_rounds: Iterable[list[Point]]) -> list[bytes]:
    return [record for points in all_rounds for record in write(points)]


def _json(objects):
    return [json.dumps(each).encode() for each in objects]
