"""The formats by name, and which of them a record is in.

To add a metric format, write a module like `metrics/collectd.py` and add its name to `Settings.format`.
"""

from collections.abc import Iterable
from importlib import import_module
from typing import Protocol

from detectors.setting import declared
from stream.config.settings import Settings
from stream.config.syntax import choices_of
from stream.formats import connect, values
from stream.formats.metrics import routed
from stream.formats.metrics.readings import Reading
from stream.formats.records import Document

AUTO, JSON, DEBEZIUM = "auto", "json", "debezium"


class MetricFormat(Protocol):
    def recognises(self, record: object) -> bool:
        """Is given the parsed JSON of a record or, if it is not JSON, its bytes."""

    def read(self, record: Document) -> Iterable[Reading]:
        """Raises `Unreadable` or ValueError, after any readings that are good."""


METRIC_FORMATS: dict[str, MetricFormat] = {
    name: import_module(f"stream.formats.metrics.{name}")
    for name in choices_of(declared(Settings)["format"])
    if name not in (AUTO, JSON, DEBEZIUM)
}


def recognise(record: Document) -> str | None:
    """None if it is in no format. Any JSON object that is in no other is JSON."""
    if not record or len(record) > values.LARGEST_RECORD:
        return None
    if part := routed.unpack(record):
        return part.format if part.format in METRIC_FORMATS else None
    try:
        parsed = values.load_json(record) if isinstance(record, bytes) else record
    except values.Unreadable:
        parsed = record
    found = next((name for name, form in METRIC_FORMATS.items() if form.recognises(parsed)), None)
    return found or (DEBEZIUM if connect.recognises(parsed) else JSON if isinstance(parsed, dict) else None)
