"""collectd's `write_kafka` JSON: an array of value lists."""

import math
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from stream.formats.metrics.readings import CACHED_SERIES, Reading, shape_reader
from stream.formats.records import Document, Fault
from stream.formats.series import series_id
from stream.formats.values import Unreadable


class ValueList(msgspec.Struct, gc=False):
    values: list[float | None]  # null for NaN
    dsnames: list[str]
    time: float
    host: str
    plugin: str
    type: str
    plugin_instance: str = ""
    type_instance: str = ""


_decode = shape_reader(list[ValueList] | ValueList)


def recognises(record: object) -> bool:
    first = record[0] if isinstance(record, list) and record else record
    return isinstance(first, dict) and first.keys() >= {"values", "dstypes", "dsnames", "host", "plugin"}


def read(record: Document) -> Iterator[Reading]:
    decoded = _decode(record)
    lists = decoded if isinstance(decoded, list) else [decoded]
    for each in lists:
        for source, value in zip(each.dsnames, each.values, strict=False):
            series = _series(each.plugin, each.type, source, each.host, each.plugin_instance, each.type_instance)
            yield series, math.nan if value is None else value, each.time
    if any(len(each.dsnames) != len(each.values) for each in lists):
        raise Unreadable(Fault.NOT_AS_FORMAT)


@lru_cache(maxsize=CACHED_SERIES)
def _series(plugin: str, kind: str, source: str, host: str, plugin_instance: str, type_instance: str) -> str:
    """Named `plugin.type.dsname`, without a type that repeats the plugin or the default dsname."""
    name = ".".join(filter(None, (plugin, kind * (kind != plugin), source * (source != "value"))))
    return series_id(name or source, {"host": host, "plugin_instance": plugin_instance, "type_instance": type_instance})
