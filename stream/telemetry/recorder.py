"""What the views show of the past. It runs beside the pipeline, so it only keeps references until an incident opens.

One thread records. Others may read: whatever they iterate is copied in one step, or replaced and never changed.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import chain
from typing import Any

from stream.alerts.message import Alert
from stream.evaluation.causes import Cause, causes
from stream.pipeline.pipeline import Pipeline
from stream.pipeline.result import BatchResult, Scored
from stream.telemetry.timeline import Timeline
from stream.telemetry.trace import Trace

MOST_PAGES, MOST_OTHERS = 40, 10  # incidents; apart, so that the keys of a storm cannot push out earlier pages
MOST_CELLS, MOST_STRETCHES = 500_000, 4096  # of recent rows, over all partitions; a cell holds about 60 bytes
ROW_CELLS = 2  # what a row weighs beside its fields
CHARTED_FIELDS = 3


@dataclass
class Incident:
    partition: int
    fired: Alert  # the latest firing message
    resolved: Alert | None = None
    trace: Trace | None = None


def by_urgency(incident: Incident) -> Any:
    alert = incident.fired
    if incident.resolved:
        return False, incident.resolved.time
    return True, alert.pages, 0 if alert.pages else alert.score, alert.time  # a storm shows its worst key


def by_score(incident: Incident) -> Any:
    return incident.fired.pages, incident.fired.score


@dataclass
class Tape:
    """One partition's recent rows."""

    pipeline: Pipeline
    stretches: deque[Scored] = field(default_factory=deque)
    cells: int = 0
    rejects: int = 0

    def add(self, scored: Scored, partitions: int) -> None:
        self.stretches.append(scored)
        self.cells += _cells(scored)
        while len(self.stretches) > 1 and (
            self.cells * partitions > MOST_CELLS or len(self.stretches) * partitions > MOST_STRETCHES
        ):
            self.cells -= _cells(self.stretches.popleft())

    def backwards(self) -> Iterator[tuple[Scored, int]]:
        return ((scored, len(scored)) for scored in reversed(self.stretches))


@dataclass
class Recorder:
    """The defaults suit a worker: open pages come first, and the timeline reaches back some hours."""

    rank: Callable[[Incident], Any] = by_urgency  # the lowest make room
    timeline: Timeline = field(default_factory=lambda: Timeline(widest=32))
    tapes: dict[int, Tape] = field(default_factory=dict)  # by partition
    incidents: dict[str, Incident] = field(default_factory=dict)

    @property
    def ranked(self) -> list[Incident]:
        return sorted(self.incidents.copy().values(), key=self.rank, reverse=True)

    def attach(self, partition: int, pipeline: Pipeline) -> None:
        self.tapes[partition] = Tape(pipeline)

    def release(self, partition: int) -> None:
        """Its open incidents are now another worker's to tell of."""
        self.tapes.pop(partition, None)
        self.incidents = {name: i for name, i in self.incidents.items() if i.resolved or i.partition != partition}
        for incident in self.incidents.values():
            if incident.trace and incident.partition == partition:
                incident.trace.stop()

    def remember(self, partition: int, result: BatchResult) -> None:
        """Rows alone, as for history, whose alerts nobody gets."""
        for scored in result.scored:
            if scored.detail:
                self.tapes[partition].add(scored, len(self.tapes))
                self.timeline.add(scored)

    def resume(self, partition: int, firing: list[Alert]) -> None:
        """Take up the incidents that were open before this worker went live."""
        self._note(partition, firing)
        tape = self.tapes[partition]
        for source, number in tape.pipeline.model.incidents.open[["source", "number"]].tolist():
            if incident := self.incidents.get(tape.pipeline.tracker.open[number].latest.incident):
                trace = Trace(source, number, _charted(incident.fired))
                trace.look_back(tape.backwards())
                incident.trace = trace

    def record(self, partition: int, result: BatchResult, alerts: list[Alert]) -> None:
        """`alerts` are the result's, as they are published."""
        for incident in self.incidents.values():
            if incident.trace and incident.trace.remaining and incident.partition == partition:
                for scored in result.scored:
                    incident.trace.follow(scored)
        if alerts:
            self._note(partition, alerts)
            self._trace(partition, result.scored, alerts)
        self.tapes[partition].rejects += len(result.rejects)
        self.remember(partition, result)

    def _note(self, partition: int, alerts: list[Alert]) -> None:
        incidents = self.incidents.copy()
        for alert in alerts:
            if alert.status == "firing":
                incident = incidents.setdefault(alert.incident, Incident(partition, alert))
                # Drift is a notice, which nothing will resolve.
                incident.fired, incident.resolved = alert, alert if alert.kind == "drift" else None
            elif alert.incident in incidents:
                incidents[alert.incident].resolved = alert
        pages = nlargest(MOST_PAGES, (each for each in incidents.values() if each.fired.pages), self.rank)
        others = nlargest(MOST_OTHERS, (each for each in incidents.values() if not each.fired.pages), self.rank)
        self.incidents = {each.fired.incident: each for each in (*pages, *others)}

    def _trace(self, partition: int, stretches: list[Scored], alerts: list[Alert]) -> None:
        for alert, cause in causes(stretches, alerts):
            incident, names = self.incidents.get(alert.incident), _charted(alert)
            if incident and not (incident.trace and set(names) <= set(incident.trace.names)):
                incident.trace = _around(cause, names, stretches, self.tapes[partition])
        for alert in alerts:
            if alert.reason == "expired" and (incident := self.incidents.get(alert.incident)) and incident.trace:
                incident.trace.stop()


def _around(cause: Cause, names: list[str], stretches: list[Scored], tape: Tape) -> Trace:
    trace, own = Trace(cause.source, cause.incident, names), stretches[cause.stretch]
    earlier = ((scored, len(scored)) for scored in reversed(stretches[: cause.stretch]))
    trace.look_back(chain([(own, cause.row + 1)], earlier, tape.backwards()))
    trace.follow(own, cause.row + 1)
    for scored in stretches[cause.stretch + 1 :]:
        trace.follow(scored)
    return trace


def _charted(alert: Alert) -> list[str]:
    return [blamed.name for blamed in alert.fields[:CHARTED_FIELDS]]


def _cells(scored: Scored) -> int:
    return len(scored) * (scored.detail.rows.values.shape[1] + ROW_CELLS) if scored.detail else 0
