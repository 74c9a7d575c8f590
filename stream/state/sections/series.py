"""The series of keys that have several."""

import numpy as np

from stream.pipeline.series import SeriesIndex
from stream.state.members import Members, Plain, pick
from stream.state.section import Section
from stream.state.sections.names import interner_from_state, interner_to_state


def to_state(series: SeriesIndex) -> Plain:
    names = {"ids": interner_to_state(series.ids), "groups": interner_to_state(series.groups)}
    return names | pick(series, "slot_of", "group_of")


def from_state(state: Members) -> SeriesIndex:
    return SeriesIndex(
        ids=interner_from_state(state.part("ids")),
        groups=interner_from_state(state.part("groups")),
        slot_of=state.array("slot_of", np.int64),
        group_of=state.array("group_of", np.int64),
    )


SERIES = Section("series", 1, to_state, from_state, {0: lambda _: to_state(SeriesIndex())})
