"""Turns what happens to incidents into alerts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from msgspec.structs import replace

from detectors.arrays import Ints, Record
from detectors.incidents.silence import Transition
from detectors.tuning import TUNING
from stream.alerts import wording
from stream.alerts.message import Alert, Blamed, Detector, Flagged, Reason, Source, Storm, Vote, Window, hashed
from stream.alerts.storms import ALONE, Wave
from stream.formats.times import iso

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
    index: int = 0  # of the row in that record


@dataclass(frozen=True)
class Finding:
    """What is odd about one event or window."""

    key: str | None
    fields: tuple[Blamed, ...]
    votes: tuple[Vote, ...]
    window: Window | None
    kept: dict[str, Any] | None
    labels: dict[str, str] | None = None

    @property
    def news(self) -> dict[str, Any]:
        summary = wording.firing(self.key, self.fields)
        return {
            "summary": summary,
            "fields": self.fields,
            "votes": self.votes,
            "window": self.window,
            "kept": self.kept,
            "labels": self.labels,
        }


@dataclass
class Open:
    latest: Alert
    began: float
    messages: int = 1


@dataclass
class AlertTracker:
    origin: Origin
    settings_digest: str
    open: dict[int, Open] = field(default_factory=dict)  # an outlier by its number, a silence by ~slot
    waves: list[Wave] = field(default_factory=list)  # the latest, and those before it whose storm is open
    storms: list[Open] = field(default_factory=list)  # of the waves that have been told, in their order

    @property
    def storm_due(self) -> float:
        """The elapsed time from which `storm` must be called."""
        return self.waves[-1].due if self.waves else float("inf")

    def fire(self, number: int, at: Moment, finding: Finding, elapsed: float, wave_span: float | None) -> Alert:
        """Open an incident, or tell that the open one got worse. Without a `wave_span` it joins no storm."""
        if incident := self.open.get(number):
            severity = "info" if incident.latest.severity == "info" else "critical"
            return self._continue(incident, at, {"severity": severity, **finding.news})
        if wave_span is not None and not (self.waves and self.waves[-1].takes(elapsed)):
            self.waves = [*(wave for wave in self.waves if wave.told), Wave(elapsed, elapsed, wave_span)]
        wave = None if wave_span is None else self.waves[-1]
        severity = "critical" if at.score >= TUNING.critical * at.threshold else "warning"
        news = {"severity": "info" if wave and wave.keys >= ALONE else severity, **finding.news}
        limit = finding.fields[0].name if finding.fields and finding.fields[0].pattern == "limit" else None
        self.open[number] = Open(self._begin("outlier", finding.key, at, news, limit), at.time)
        if wave:
            wave.add(number, self.open[number].latest, elapsed)
        return self.open[number].latest

    def storm(self, offset: int, time: float) -> list[Alert]:
        """One page for the latest wave, whose later keys did not page."""
        wave = self.waves[-1]
        wave.told, worst = True, wave.worst[0]
        storm = Storm(wave.keys, tuple(alert.key for alert in wave.worst))
        news = {"severity": "critical", "summary": wording.storm(wave.keys, worst.summary), "fields": worst.fields}
        alert = self._begin(
            "outlier", None, Moment(offset, time, worst.score, worst.threshold), news | {"storm": storm}
        )
        self.storms.append(Open(alert, time - wave.span))
        return [alert, *self._end_storms(offset, time, "recovered")]

    def resolve(self, slot: int, at: Moment, reason: Reason) -> list[Alert]:
        """End an incident, and the storm of which it is the last."""
        incident = self.open.pop(slot)
        latest, lasted = incident.latest, at.time - incident.began
        if reason == "expired" or latest.kind == "silence":  # the record's own score says nothing of this incident
            at = Moment(at.offset, at.time, latest.score, latest.threshold)
        if latest.kind == "silence":
            summary = wording.heard_again(latest.key, reason, lasted)
        else:
            summary = wording.resolved(latest.key, latest.fields, reason, lasted)
        for wave in self.waves:
            wave.open.pop(slot, None)
        ending = self._continue(incident, at, {"status": "resolved", "reason": reason, "summary": summary})
        return [ending, *self._end_storms(at.offset, at.time, reason)]

    def expire(self, outliers: Ints, silences: Ints, offset: int, time: float) -> list[Alert]:
        """End the incidents of these slots, whose keys are forgotten."""
        slots = (*outliers.tolist(), *(~silences).tolist())
        return [alert for slot in slots for alert in self.resolve(slot, Moment(offset, time, 0, 0), "expired")]

    def silence(
        self, turn: Record, key: str | None, offset: int, time: float, labels: dict[str, str] | None = None
    ) -> Alert:
        """From a `silence.TURN`. The score is the length of the silence over its limit."""
        _, slot, what, others, silent, usual, limit = turn.item()
        at = Moment(offset, time, silent / limit, 1.0)
        if what in (Transition.RETURNED, Transition.EXPIRED):
            return self.resolve(~slot, at, "recovered" if what == Transition.RETURNED else "expired")[0]
        news = {
            "labels": labels or None,
            "severity": "info" if what == Transition.STOPPED_TOO else "critical" if others or not slot else "warning",
            "summary": wording.silent(key if slot else f"partition {self.origin.partition}", silent, usual, others),
            "fields": (
                Blamed("seconds_silent", round(silent, 3), round(usual, 3), 0.0, round(limit, 3), 1.0, "silence"),
            ),
        }
        self.open[~slot] = Open(self._begin("silence", key, at, news), time - silent)
        return self.open[~slot].latest

    def flag(self, at: Moment, finding: Finding) -> Flagged:
        name = self._name(at, finding.key, "flagged")
        return Flagged(version=1, key=finding.key, **self._stamp(name, 0, at), **finding.news)

    def firing(self) -> list[Alert]:
        """The latest message of each open incident."""
        return [incident.latest for incident in (*self.open.values(), *self.storms)]

    def rename(self, published: Mapping[str, Alert]) -> None:
        """Give open incidents, by their current id, the id and start under which they were published."""
        for incident in (*self.open.values(), *self.storms):
            if alert := published.get(incident.latest.incident):
                incident.latest = replace(incident.latest, id=alert.id, incident=alert.incident, since=alert.since)

    def drift(self, at: Moment) -> Alert:
        summary = "ordinary events have changed; the forest is retrained and the threshold recalibrated"
        return self._begin("drift", None, at, {"severity": "info", "summary": summary, "fields": ()})

    def _end_storms(self, offset: int, time: float, reason: Reason) -> list[Alert]:
        for place, (wave, storm) in enumerate(zip(self.waves, self.storms, strict=False)):
            if not wave.open:
                del self.waves[place], self.storms[place]
                at = Moment(offset, time, storm.latest.score, storm.latest.threshold)
                summary = wording.storm_over(wave.keys, time - storm.began)
                return [self._continue(storm, at, {"status": "resolved", "reason": reason, "summary": summary})]
        return []

    def _name(self, at: Moment, key: str | None, kind: str) -> str:
        """An incident's id: the same in every replay, and different for each group and topic."""
        origin = self.origin
        row = (at.offset, at.index) if at.index else at.offset
        return hashed(origin.group, origin.topic, origin.partition, row, iso(at.time), key, kind)

    def _begin(self, kind: Any, key: str | None, at: Moment, news: dict[str, Any], limit: str | None = None) -> Alert:
        incident = self._name(at, key, kind if limit is None else f"limit of {limit}")  # one row may break several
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
            "source": Source(self.origin.topic, self.origin.partition, at.offset, at.index),
            "detector": Detector(self.origin.group, RELEASE, self.settings_digest),
        }
