"""Event time."""

from stream.pipeline.clock import STATE, Clock
from stream.pipeline.fallback import LONGEST_RUN, TimeFallback
from stream.pipeline.votes import PRODUCER, TALLY, VOTER, Votes
from stream.state.members import Members, Plain, pick
from stream.state.section import Section


def to_state(clock: Clock) -> Plain:
    return {
        "state": clock.state,
        "votes": pick(clock.votes, "producers", "voters", "tally"),
        "fallback": pick(clock.fallback, "timed", "last_time", "run"),
    }


def from_state(state: Members) -> Clock:
    votes, fallback = state.part("votes"), state.part("fallback")
    return Clock(
        state.array("state", STATE),
        Votes(votes.array("producers", PRODUCER), votes.array("voters", VOTER), votes.array("tally", TALLY)),
        TimeFallback(fallback.get("timed", int), fallback.get("last_time", float), fallback.get("run", int)),
    )


def _from_1(old: Plain) -> Plain:
    """Version 1 had no votes and no fallback."""
    clock = Clock()
    for name in old["state"].dtype.names:
        clock.state[name] = old["state"][name]
    if clock.state["support"][0]:
        clock.fallback = TimeFallback(LONGEST_RUN, clock.now)
    return to_state(clock)


CLOCK = Section("clock", 2, to_state, from_state, {1: _from_1})
