"""How often each key sends, and which are missed."""

import numpy as np

from detectors.silence import FLEET, KEY, REST, Silence
from stream.state.members import Members, Plain, pick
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


SILENCE = Section("silence", 1, to_state, from_state)
