"""What the detectors have learned."""

import dataclasses
from typing import Any

import msgspec

from detectors.model import Model
from detectors.options import Options
from stream.state.members import Members, Plain
from stream.state.section import Section


def to_state(model: Model) -> Plain:
    plain: Plain = _plain(model)
    return plain


def from_state(state: Members, options: Options) -> Model:
    plain: Plain = {member.name: state.get(member.name, Any) for member in dataclasses.fields(Model)}
    plain["options"] = plain["scorer"]["ensemble"]["options"] = options
    return msgspec.convert(plain, Model, dec_hook=lambda _, array: array)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {member.name: _plain(getattr(value, member.name)) for member in dataclasses.fields(value)}
    return value


MODEL = Section("model", 1, to_state, from_state)
