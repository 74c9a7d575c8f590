"""OpenTelemetry metrics, in Protobuf or JSON."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any

from stream.formats.metrics import otlp_json
from stream.formats.metrics.readings import CACHED_SERIES, Histogram, Reading, read_within_limits, shape_reader
from stream.formats.records import Document, Fault
from stream.formats.series import series_id
from stream.formats.values import Unreadable

RESOURCE_METRICS = b"\n"  # the Protobuf tag with which every message begins
DELTA = (1, "AGGREGATION_TEMPORALITY_DELTA")
NO_RECORDED_VALUE = 1  # a point's flag
SCALARS = otlp_json.AnyValue.ONE_OF

Attributes = tuple[tuple[str, str], ...]

_decode_json = shape_reader(otlp_json.MetricsData)


def recognises(record: object) -> bool:
    if isinstance(record, bytes):
        return record.startswith(RESOURCE_METRICS) and bool(read_within_limits(read, record)[0])
    return isinstance(record, dict) and record.keys() == {"resourceMetrics"}


def read(record: Document) -> Iterator[Reading]:
    bad = False
    for resource in _decode(record).resource_metrics:
        # Which SDK sent it changes with an upgrade, and tells no series apart.
        shared = tuple(pair for pair in _attributes(resource.resource.attributes) if pair[0][:10] != "telemetry.")
        for metric in (metric for scope in resource.scope_metrics for metric in scope.metrics):
            kind = metric.WhichOneof("data")
            bad |= not metric.name
            if kind and metric.name:
                yield from _readings(metric.name, kind, getattr(metric, kind), shared)
    if bad:
        raise Unreadable(Fault.NOT_AS_FORMAT)


def _decode(record: Document) -> Any:
    if not isinstance(record, bytes) or not record.startswith(RESOURCE_METRICS):
        return _decode_json(record)
    from google.protobuf.message import DecodeError  # slow to import, and most topics do not need it
    from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

    try:
        return MetricsData.FromString(record)
    except DecodeError:
        return _decode_json(record)  # JSON may begin with a line feed too


def _readings(name: str, kind: str, data: Any, shared: Attributes) -> Iterator[Reading]:
    for point in data.data_points:
        if point.flags & NO_RECORDED_VALUE:
            continue
        own, time = _attributes(point.attributes), float(point.time_unix_nano) or math.nan
        if kind in ("gauge", "sum"):
            if member := point.WhichOneof("value"):
                yield _series(name, shared, own), float(getattr(point, member)), time
        elif kind == "summary":
            yield _series(f"{name}.count", shared, own), float(point.count), time
            for each in point.quantile_values:
                yield _series(f"{name}.p{100 * each.quantile:g}", shared, own), each.value, time
        else:
            bounds, counts = _explicit(point) if kind == "histogram" else _exponential(point)
            seconds = (time - point.start_time_unix_nano) / 1e9 if point.start_time_unix_nano else 0.0
            totals, cumulative = list(accumulate(map(float, counts))), data.aggregation_temporality not in DELTA
            yield _series(name, shared, own), Histogram([*bounds, math.inf], totals, cumulative, seconds), time


def _explicit(point: Any) -> tuple[Iterable[float], Iterable[float]]:
    """The finite upper bounds, and one count more. Buckets are optional."""
    if len(point.bucket_counts) == len(point.explicit_bounds) + 1:
        return point.explicit_bounds, point.bucket_counts
    return (), [point.count]


def _exponential(point: Any) -> tuple[Iterable[float], Iterable[float]]:
    """Bucket i of a side holds magnitudes in (base ** i, base ** (i + 1)], where base = 2 ** 2 ** -scale."""

    def edges(side: Any) -> tuple[list[float], list[float]]:
        if not (side and side.bucket_counts and abs(point.scale) <= 30 and abs(side.offset) < 2**31):
            return [], []
        powers = ((side.offset + i) * 2.0**-point.scale for i in range(len(side.bucket_counts) + 1))
        return [2.0 ** min(power, 1000) for power in powers], [0, *side.bucket_counts]

    (below, negative), (above, positive) = edges(point.negative), edges(point.positive)
    counts = [*negative[:1], *negative[:0:-1], point.zero_count, *positive, 0]
    return [*(-edge for edge in reversed(below)), 0.0, *above], counts


def _attributes(pairs: Iterable[Any]) -> Attributes:
    return tuple([(pair.key, pair.value.string_value or _text(pair.value)) for pair in pairs])


def _text(value: Any) -> str:
    """Empty for a list, a map or bytes, which are not tags."""
    member = value.WhichOneof("value")
    return str(getattr(value, member)).lower() if member in SCALARS else ""


@lru_cache(maxsize=CACHED_SERIES)
def _series(name: str, shared: Attributes, own: Attributes) -> str:
    return series_id(name, dict(shared + own))
