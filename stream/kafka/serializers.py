"""Alerts, flagged events and dead letters as Kafka records."""

from itertools import islice
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from stream.alerts.message import Alert, Flagged, Source
from stream.formats.records import Reject
from stream.kafka.job import Job
from stream.kafka.publisher import Write

LONGEST_DEAD_LETTER = 64 * 1024
LONGEST_ALERT, LONGEST_TEXT = 256 * 1024, 1000
MOST_ITEMS = 30  # more than an alert has members; with every character escaped, a cut alert is still under 1 MB


Report = TypeVar("Report", Alert, Flagged)


def fitted(report: Report) -> Report:
    """A record that Kafka refuses would stop the partition for good, so a huge one has its users' text cut."""
    if len(msgspec.json.encode(report)) <= LONGEST_ALERT:
        return report
    plain = msgspec.to_builtins(replace(report, kept=None, summary=report.summary[-LONGEST_TEXT:]))
    return msgspec.convert(_cut(plain), type(report))


def _cut(value: object) -> object:
    match value:
        case str():
            return value[:LONGEST_TEXT]
        case list() | tuple():
            return [_cut(each) for each in value[:MOST_ITEMS]]
        case dict():
            return {_cut(name): _cut(each) for name, each in islice(value.items(), MOST_ITEMS)}
    return value


def alert(job: Job, alert: Alert) -> Write:
    return Write(job.alerts_topic, alert.incident, msgspec.json.encode(alert))


def flagged(job: Job, event: Flagged) -> Write:
    return Write(job.flagged_topic or "", event.key or event.id, msgspec.json.encode(event))


def dead(job: Job, source: Source, reject: Reject) -> Write:
    headers = {
        "isowatch.topic": source.topic,
        "isowatch.partition": str(source.partition),
        "isowatch.offset": str(source.offset),
        "isowatch.reason": reject.reason.value,
        "isowatch.length": str(len(reject.value)),
    }
    return Write(job.dead_topic, None, reject.value[:LONGEST_DEAD_LETTER], headers=headers)
