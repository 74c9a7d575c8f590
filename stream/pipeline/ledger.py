"""Turns what happens to incidents into alerts."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from msgspec.structs import replace

from detectors.incidents import CRITICAL
from stream.events.times import iso
from stream.pipeline import wording
from stream.pipeline.alert import Alert, Blamed, Detector, Reason, Source, hashed

RELEASE = version("isowatch")


@dataclass(frozen=True)
class Origin:
    """Which partition a pipeline watches, and for whom."""

    topic: str
    group: str
    partition: int = 0
    partitions: int = 1


@dataclass(frozen=True)
class Moment:
    """The record that raises a message."""

    offset: int
    time: float
    score: float
    threshold: float


@dataclass
class Open:
    latest: Alert
    began: float
    messages: int = 1


@dataclass
class Ledger:
    origin: Origin
    settings_digest: str
    open: dict[int, Open] = field(default_factory=dict)  # by the key's slot

    def fire(self, slot: int, key: str | None, at: Moment, fields: tuple[Blamed, ...], kept: Any) -> Alert:
        """Open an incident, or tell that the open one got worse."""
        severity = "critical" if slot in self.open or at.score >= CRITICAL * at.threshold else "warning"
        news = {"severity": severity, "summary": wording.firing(key, fields), "fields": fields, "kept": kept}
        if slot in self.open:
            return self._continue(self.open[slot], at, news)
        self.open[slot] = Open(self._begin("outlier", key, at, news), at.time)
        return self.open[slot].latest

    def resolve(self, slot: int, at: Moment, reason: Reason) -> Alert:
        incident = self.open.pop(slot)
        latest = incident.latest
        if reason == "expired":  # the record is another key's, and so is its score
            at = Moment(at.offset, at.time, latest.score, latest.threshold)
        summary = wording.resolved(latest.key, latest.fields, reason, at.time - incident.began)
        return self._continue(incident, at, {"status": "resolved", "reason": reason, "summary": summary})

    def firing(self) -> list[Alert]:
        """The latest message of each open incident."""
        return [incident.latest for incident in self.open.values()]

    def drift(self, at: Moment) -> Alert:
        summary = "ordinary events have changed; the forest is retrained and the threshold recalibrated"
        return self._begin("drift", None, at, {"severity": "info", "summary": summary, "fields": ()})

    def _begin(self, kind: Any, key: str | None, at: Moment, news: dict[str, Any]) -> Alert:
        incident = hashed(self.origin.partition, at.offset, iso(at.time), key, kind)
        stamp = self._stamp(incident, 0, at)
        return Alert(
            version=1, incident=incident, status="firing", kind=kind, key=key, since=iso(at.time), **stamp, **news
        )

    def _continue(self, incident: Open, at: Moment, news: dict[str, Any]) -> Alert:
        incident.latest = replace(
            incident.latest, **self._stamp(incident.latest.incident, incident.messages, at), **news
        )
        incident.messages += 1
        return incident.latest

    def _stamp(self, incident: str, number: int, at: Moment) -> dict[str, Any]:
        return {
            "id": hashed(incident, number),
            "time": iso(at.time),
            "score": round(at.score, 2),
            "threshold": round(at.threshold, 2),
            "source": Source(self.origin.topic, self.origin.partition, at.offset),
            "detector": Detector(self.origin.group, RELEASE, self.settings_digest),
        }
