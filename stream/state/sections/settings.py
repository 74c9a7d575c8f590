"""The settings that differ from their default."""

from typing import Any

import msgspec

from stream.config.settings import Settings
from stream.state.members import Members, Plain, mismatch
from stream.state.section import Section


def to_state(settings: Settings) -> Plain:
    return {"given": settings.given}


def from_state(state: Members) -> Settings:
    given = state.get("given", dict[str, Any])
    for name in given.keys() - Settings.__struct_fields__:
        raise mismatch(f"it has a setting, {name}, that this release does not know")
    return msgspec.convert(given, Settings)


SETTINGS = Section("settings", 1, to_state, from_state)
