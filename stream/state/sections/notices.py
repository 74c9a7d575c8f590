"""What has been logged about the input."""

from stream.pipeline.notices import Notices
from stream.state.members import Members, Plain, pick
from stream.state.section import Section


def to_state(notices: Notices) -> Plain:
    return pick(notices, "told", "unread", "unmatched", "missing")


def from_state(state: Members) -> Notices:
    return Notices(
        told=state.get("told", list[str]),
        unread=state.get("unread", int),
        unmatched=state.get("unmatched", int),
        missing=state.get("missing", dict[str, int]),
    )


NOTICES = Section("notices", 1, to_state, from_state)
