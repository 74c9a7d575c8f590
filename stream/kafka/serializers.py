"""Alerts, flagged events and dead letters as Kafka records."""

from typing import TypeVar

import msgspec
from msgspec.structs import replace

from stream.alerts.message import Alert, Flagged, Source
from stream.formats.records import Reject
from stream.kafka.job import Job
from stream.kafka.publisher import Write

LONGEST_DEAD_LETTER = 64 * 1024
LONGEST_ALERT, LONGEST_TEXT = 256 * 1024, 1000


Report = TypeVar("Report", Alert, Flagged)


def fitted(report: Report) -> Report:
    """A record that Kafka refuses would stop the partition for good, so a huge one loses its users' text."""
    if len(msgspec.json.encode(report)) <= LONGEST_ALERT:
        return report
    fields = tuple(replace(field, name=field.name[:LONGEST_TEXT]) for field in report.fields)
    key = report.key and report.key[:LONGEST_TEXT]
    return replace(report, key=key, summary=report.summary[-LONGEST_TEXT:], fields=fields, kept=None)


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
