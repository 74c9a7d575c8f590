"""The status page: is it working, and why did it page?"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from detectors.model import WARM_UP
from stream.pipeline.pipeline import Pipeline
from stream.pipeline.schema import Schema
from stream.telemetry.health import State
from stream.telemetry.monitor import Monitor, PartitionState
from stream.telemetry.recorder import Incident
from stream.web import rendering

Phase = Literal["restoring", "catching up", "no events", "warming up", "scoring"]


class Headline(NamedTuple):
    tone: Literal["good", "warning", "critical"]
    headline: str
    detail: str


@dataclass
class PartitionRow:
    number: int
    state: Phase
    warmth: float = 0.0  # the part of warm-up that is done
    lag: int = 0
    keys: int = 0
    open_incidents: int = 0
    threshold: float | None = None
    rejects: int = 0


def status_page(monitor: Monitor, chosen: str) -> bytes:
    """Only the incident with the id `chosen`, or else the most urgent, is drawn in full."""
    recorder, partitions = monitor.recorder, _partitions(monitor)
    incidents = recorder.ranked
    pipelines = {number: tape.pipeline for number, tape in sorted(recorder.tapes.copy().items())}
    return rendering.render(
        "status.html",
        monitor=monitor,
        health=_headline(monitor, partitions),
        origin=next((pipeline.tracker.origin for pipeline in pipelines.values()), None),
        latest=max((pipeline.now for pipeline in pipelines.values() if pipeline.now > 0), default=None),
        partitions=partitions,
        rejects=monitor.totals.rejects.copy().most_common(),
        roles=field_roles(pipelines),
        timeline=recorder.timeline.points,
        incidents=incidents,
        paging=[incident for incident in incidents if _is_paging(incident)],
        drawn=[incident for incident in incidents if incident.fired.incident == chosen] or incidents[:1],
    )


def field_roles(pipelines: dict[int, Pipeline]) -> list[tuple[list[int], dict[str, list[str]]]]:
    """The fields by role, once for all the partitions that agree on them."""
    alike: dict[str, tuple[list[int], dict[str, list[str]]]] = {}
    for number, pipeline in pipelines.items():
        if roles := _by_role(pipeline.schema):
            alike.setdefault(repr(roles), ([], roles))[0].append(number)
    return list(alike.values())


def _by_role(schema: Schema) -> dict[str, list[str]]:
    roles: dict[str, list[str]] = {}
    for name in sorted(schema.fields.copy()):
        roles.setdefault(str(schema.role_of(name)), []).append(name)
    return roles


def _is_paging(incident: Incident) -> bool:
    return incident.fired.pages and not incident.resolved


def _partitions(monitor: Monitor) -> list[PartitionRow]:
    rows, tapes = {}, monitor.recorder.tapes.copy()
    for number, state in monitor.partitions.copy().items():
        if tape := tapes.get(number):
            rows[number] = PartitionRow(
                number,
                _state(state, tape.pipeline),
                min(tape.pipeline.model.position / WARM_UP, 0.99),
                state.lag,
                state.keys,
                state.open_incidents,
                state.threshold,
                tape.rejects,
            )
    rows |= {number: PartitionRow(number, "restoring") for number in monitor.health.restoring.copy()}
    return [rows[number] for number in sorted(rows)]


def _state(state: PartitionState, pipeline: Pipeline) -> Phase:
    if state.learning:
        return "catching up"
    return "scoring" if state.scoring else "warming up" if pipeline.events else "no events"


def _headline(monitor: Monitor, partitions: list[PartitionRow]) -> Headline:
    """The worker's health and, if it is watching, how far it has come."""
    state, detail = monitor.health.diagnosis
    if state is not State.WATCHING:
        return Headline("critical" if state.is_fault else "warning", state.replace("_", " ").capitalize(), detail)
    if not partitions:
        return Headline("warning", "Waiting", "This worker has been given no partition yet.")
    if all(row.state == "no events" for row in partitions):
        return Headline("warning", "Waiting", "No event has come yet.")
    if not (scoring := sum(row.state == "scoring" for row in partitions)):
        return Headline("warning", "Warming up", "Too few events have come to say what is normal.")
    return Headline("good", "Working", f"Scoring {scoring} of {len(partitions)} partitions.")
