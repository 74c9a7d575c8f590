"""Sends Alertmanager the set of firing alerts, repeatedly.

Alertmanager ends an alert that is not sent again, forgets all when it restarts, and
notifies nobody of one that ended while it waited to group it. Its times are the wall clock's, never event time.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import msgspec

from stream.alerts.message import Alert
from stream.sinks.endpoint import Endpoint, Outage
from stream.sinks.selection import Published

PATH = "/api/v2/alerts"
RESEND = 30.0  # seconds; well within Alertmanager's stock resolve_timeout of five minutes
RESEND_ENDED = 300.0  # seconds for which an ending is repeated, for an Alertmanager that missed it

log = logging.getLogger(__name__)


@dataclass
class Page:
    """An incident at one severity. Labels are an alert's identity, so a worse severity is a second alert."""

    alert: Alert
    began: float = field(default_factory=time.time)
    held_until: float | None = None  # set once an Alertmanager has it
    ended: float | None = None
    ending: str = ""  # the summary of the `resolved` message


class Alertmanagers:
    """Every one of a cluster is sent everything. An alert is delivered once any of them has it."""

    def __init__(self, endpoints: Sequence[Endpoint], hold: float) -> None:
        self.endpoints, self.hold = endpoints, hold
        self.incidents: dict[tuple[str, str], dict[str, Page]] = {}  # by group and incident, then by severity
        self.due = 0.0

    def recall(self, published: Published) -> None:
        alert = published.alert
        if alert.status == "resolved" or alert.kind == "drift":
            self.incidents.pop(_name(alert), None)
        else:
            self.incidents.setdefault(_name(alert), {})[alert.severity] = Page(alert, held_until=0)

    def take(self, published: Published) -> None:
        alert, self.due = published.alert, 0.0
        pages = self.incidents.setdefault(_name(alert), {})
        if alert.status == "firing":
            pages[alert.severity] = Page(alert)
        elif not pages:  # it fired before the oldest record that the topic keeps, and may be firing still
            pages[alert.severity] = Page(alert, held_until=0)
        if alert.status == "resolved" or alert.kind == "drift":  # a drift notice has no `resolved`
            for page in pages.values():
                page.ended, page.ending = time.time(), alert.summary if alert.reason else ""

    def flush(self) -> None:
        if time.monotonic() < self.due:
            return
        now = time.time()
        pages = [page for incident in self.incidents.values() for page in incident.values()]
        holds = [now + self.hold if page.held_until is None else page.held_until for page in pages]
        self._post(msgspec.json.encode(list(map(_postable, pages, holds))))  # even if empty: a wrong URL shows at once
        for page, held_until in zip(pages, holds, strict=True):
            page.held_until = held_until
        self.incidents = {
            name: incident
            for name, incident in self.incidents.items()
            if any(now < max(page.ended or now, page.held_until or 0) + RESEND_ENDED for page in incident.values())
        }
        self.due = time.monotonic() + RESEND

    def undelivered(self) -> Sequence[Published]:
        return ()  # one flush delivers all

    def _post(self, body: bytes) -> None:
        outages = []
        for endpoint in self.endpoints:
            try:
                endpoint.post(body)
            except Outage as outage:
                outages.append(str(outage))
        if len(outages) == len(self.endpoints):
            raise Outage("; ".join(outages))
        for reason in outages:
            log.warning("%s. Another Alertmanager has the alerts.", reason)


def _name(alert: Alert) -> tuple[str, str]:
    return alert.detector.group, alert.incident


def _postable(page: Page, held_until: float) -> dict[str, Any]:
    alert, source = page.alert, page.alert.source
    labels = {
        "alertname": "IsowatchStorm" if alert.storm else f"Isowatch{alert.kind.title()}",
        "severity": alert.severity,
        "key": alert.key,
        "topic": source.topic,
        "detector": alert.detector.group,
        "incident": alert.incident,
    }
    annotations = {
        "summary": alert.summary,
        "description": f"Score {alert.score:g} against a threshold of {alert.threshold:g}, at {alert.time}. "
        f"Topic {source.topic}, partition {source.partition}, offset {source.offset}.",
        "fields": ", ".join(blamed.name for blamed in alert.fields),
        "kept": msgspec.json.encode(alert.kept).decode() if alert.kept else None,
        "outcome": page.ending,
    }
    postable = {"labels": _given(labels), "annotations": _given(annotations), "startsAt": _moment(page.began)}
    # With an end that lies ahead, Alertmanager resolves the alert by itself, whatever becomes of this process.
    return postable if page.ended is None else postable | {"endsAt": _moment(max(page.ended, held_until))}


def _given(texts: dict[str, str | None]) -> dict[str, str]:
    return {name: text for name, text in texts.items() if text}


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
