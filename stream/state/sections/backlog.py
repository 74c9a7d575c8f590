"""The first events, until their fields have roles."""

from stream.pipeline.backlog import Backlog, Held
from stream.state.members import Members, Plain
from stream.state.section import Section


def to_state(backlog: Backlog) -> Plain:
    return {"events": [event._asdict() for event in backlog.events]}


def from_state(state: Members) -> Backlog:
    members = Held.__annotations__.items()
    return Backlog([Held(**{name: part.get(name, kind) for name, kind in members}) for part in state.parts("events")])


BACKLOG = Section("backlog", 1, to_state, from_state, {0: lambda _: {"events": []}})
