"""The slots of keys and the codes of categories."""

import numpy as np

from stream.formats.records import Category
from stream.pipeline.interner import Interner
from stream.state.members import Members, Plain, pick
from stream.state.section import Section

Names = tuple[Interner, dict[int, Interner]]  # keys, and categories by column


def to_state(names: Names) -> Plain:
    keys, categories = names
    return {
        "keys": interner_to_state(keys),
        "categories": {column: interner_to_state(codes) for column, codes in categories.items()},
    }


def from_state(state: Members) -> Names:
    categories = {column: interner_from_state(part) for column, part in state.keyed_parts("categories")}
    return interner_from_state(state.part("keys")), categories


def interner_to_state(interner: Interner) -> Plain:
    return pick(interner, "names", "free", "last_seen")


def interner_from_state(state: Members) -> Interner:
    return Interner(
        names=state.get("names", list[Category]),
        free=state.get("free", list[int]),
        last_seen=state.array("last_seen", np.int64),
    )


NAMES = Section("names", 1, to_state, from_state)
