"""Event time."""

from stream.pipeline.clock import STATE, Clock
from stream.state.members import Members, Plain, pick
from stream.state.section import Section


def to_state(clock: Clock) -> Plain:
    return pick(clock, "state")


def from_state(state: Members) -> Clock:
    return Clock(state.array("state", STATE))


CLOCK = Section("clock", 1, to_state, from_state)
