"""Turns what happens to incidents into alerts."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from msgspec.structs import replace

from detectors.arrays import Ints, Record
from detectors.incidents import CRITICAL
from detectors.silence import Turn
from stream.events.times import iso
from stream.pipeline import wording
from stream.pipeline.alert import Alert, Blamed, Detector, Flagged, Reason, Source, Window, hashed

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


@dataclass(frozen=True)
class Finding:
    """What is odd about one event or window."""

    key: str | None
    fields: tuple[Blamed, ...]
    window: Window | None
    kept: dict[str, Any] | None

    @property
    def news(self) -> dict[str, Any]:
        summary = wording.firing(self.key, self.fields)
        return {"summary": summary, "fields": self.fields, "window": self.window, "kept": self.kept}


@dataclass
class Open:
    latest: Alert
    began: float
    messages: int = 1


@dataclass
class Ledger:
    origin: Origin
    settings_digest: str
    open: dict[int, Open] = field(default_factory=dict)  # an outlier by its key's slot, a silence by ~slot

    def fire(self, slot: int, at: Moment, finding: Finding) -> Alert:
        """Open an incident, or tell that the open one got worse."""
        severity = "critical" if slot in self.open or at.score >= CRITICAL * at.threshold else "warning"
        news = {"severity": severity, **finding.news}
        if slot in self.open:
            return self._continue(self.open[slot], at, news)
        self.open[slot] = Open(self._begin("outlier", finding.key, at, news), at.time)
        return self.open[slot].latest

    def resolve(self, slot: int, at: Moment, reason: Reason) -> Alert:
        incident = self.open.pop(slot)
        latest, lasted = incident.latest, at.time - incident.began
        if reason == "expired" or latest.kind == "silence":  # the record's own score says nothing of this incident
            at = Moment(at.offset, at.time, latest.score, latest.threshold)
        if latest.kind == "silence":
            summary = wording.heard_again(latest.key, reason, lasted)
        else:
            summary = wording.resolved(latest.key, latest.fields, reason, lasted)
        return self._continue(incident, at, {"status": "resolved", "reason": reason, "summary": summary})

    def expire(self, outliers: Ints, silences: Ints, offset: int, time: float) -> list[Alert]:
        """End the incidents of these slots, whose keys are forgotten."""
        slots = (*outliers.tolist(), *(~silences).tolist())
        return [self.resolve(slot, Moment(offset, time, 0, 0), "expired") for slot in slots]

    def silence(self, turn: Record, key: str | None, offset: int, time: float) -> Alert:
        """From a `silence.TURN`. The score is the length of the silence over its limit."""
        _, slot, what, others, silent, usual, limit = turn.item()
        at = Moment(offset, time, silent / limit, 1.0)
        if what in (Turn.RETURNED, Turn.EXPIRED):
            return self.resolve(~slot, at, "recovered" if what == Turn.RETURNED else "expired")
        news = {
            "severity": "info" if what == Turn.STOPPED_TOO else "critical" if others or not slot else "warning",
            "summary": wording.silent(key if slot else f"partition {self.origin.partition}", silent, usual, others),
            "fields": (Blamed("seconds_silent", round(silent, 3), round(usual, 3), 0.0, round(limit, 3), 1.0),),
        }
        self.open[~slot] = Open(self._begin("silence", key, at, news), time - silent)
        return self.open[~slot].latest

    def flag(self, at: Moment, finding: Finding) -> Flagged:
        name = hashed(self.origin.partition, at.offset, iso(at.time), finding.key, "flagged")
        return Flagged(version=1, key=finding.key, **self._stamp(name, 0, at), **finding.news)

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
