"""Telegraf's JSON: `{"name", "tags", "fields", "timestamp"}`, alone or as a batch under `metrics`."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from stream.formats.metrics.readings import CACHED_SERIES, Reading, shape_reader
from stream.formats.records import Document, Fault
from stream.formats.series import series_id
from stream.formats.times import UTC_ZONE, to_time
from stream.formats.values import Unreadable, to_number


class Metric(msgspec.Struct, gc=False):
    name: str = ""
    tags: dict[str, str] = {}
    fields: dict[str, Any] | None = None
    timestamp: float | str = math.nan  # text under `json_timestamp_format`


class Message(Metric, gc=False):
    metrics: list[Metric] | None = None


_decode = shape_reader(Message)


def recognises(record: object) -> bool:
    if isinstance(record, dict) and record.keys() == {"metrics"} and isinstance(record["metrics"], list):
        record = next(iter(record["metrics"]), None)
    if not (isinstance(record, dict) and record.keys() == {"name", "tags", "fields", "timestamp"}):
        return False
    tags = record["tags"]
    return isinstance(record["fields"], dict) and isinstance(tags, dict) and {*map(type, tags.values())} <= {str}


def read(record: Document) -> Iterator[Reading]:
    message = _decode(record)
    metrics = [message] if message.metrics is None else message.metrics
    for metric in metrics:
        tags, time = tuple(metric.tags.items()), metric.timestamp
        time = to_time(time, UTC_ZONE) if isinstance(time, str) else time
        for field, value in metric.fields.items() if metric.name and metric.fields else ():
            if isinstance(value, int | float):
                yield _series(metric.name, field, tags), value if type(value) is float else to_number(int(value)), time
    if not all(metric.name and metric.fields is not None for metric in metrics):
        raise Unreadable(Fault.NOT_AS_FORMAT)


@lru_cache(maxsize=CACHED_SERIES)
def _series(name: str, field: str, tags: tuple[tuple[str, str], ...]) -> str:
    return series_id(f"{name}.{field}", dict(tags))
