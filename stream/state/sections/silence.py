"""How often each key sends, and which are missed."""

import numpy as np

from detectors.incidents.silence import FLEET, KEY, REST, Silence
from stream.state.members import Members, Plain, pick, renamed
from stream.state.section import Section


def to_state(silence: Silence) -> Plain:
    return pick(silence, "keys", "rests", "listed", "pauses", "fleet")


def from_state(state: Members) -> Silence:
    return Silence(
        keys=state.array("keys", KEY),
        rests=state.array("rests", REST),
        listed=state.array("listed", np.int64),
        pauses=state.array("pauses", np.float64),
        fleet=state.array("fleet", FLEET),
    )


def _from_1(state: Plain) -> Plain:
    return state | {"keys": renamed(state["keys"], patience="timeout")}


SILENCE = Section("silence", 2, to_state, from_state, {1: _from_1})
