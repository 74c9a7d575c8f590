"""prometheus-kafka-adapter's JSON: `{"name", "labels", "timestamp", "value"}`, one sample a record."""

from functools import lru_cache

import msgspec

from stream.formats.metrics.readings import CACHED_SERIES, Reading, shape_reader
from stream.formats.records import Document
from stream.formats.series import series_id
from stream.formats.times import UTC_ZONE, to_time
from stream.formats.values import to_number


class Sample(msgspec.Struct, gc=False):
    name: str
    labels: dict[str, str]
    timestamp: str | float
    value: str | float  # NaN marks a series as stale


_decode = shape_reader(Sample)


def recognises(record: object) -> bool:
    if not (isinstance(record, dict) and record.keys() == {"name", "labels", "timestamp", "value"}):
        return False
    return isinstance(record["labels"], dict) and "__name__" in record["labels"]


def read(record: Document) -> list[Reading]:
    sample = _decode(record)
    return [(_series(sample.name, tuple(sample.labels.items())), to_number(sample.value), _time(sample.timestamp))]


@lru_cache(maxsize=CACHED_SERIES)
def _series(name: str, labels: tuple[tuple[str, str], ...]) -> str:
    return series_id(name, {label: value for label, value in labels if label != "__name__"})


@lru_cache(maxsize=1024)
def _time(timestamp: str | float) -> float:
    return to_time(timestamp, UTC_ZONE)
