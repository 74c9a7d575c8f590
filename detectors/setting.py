"""How a setting is declared. Its flag, variable, config entry, keyword and row in the docs follow from this."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, get_args, get_type_hints

import msgspec


@dataclass(frozen=True)
class Setting:
    """Annotates a member of a struct, as in `trees: Annotated[int, Setting("Trees in the forest.")] = 100`."""

    help: str
    example: str = ""  # stands for the value in --help
    syntax: str = ""  # one of `stream.config.syntax.SYNTAXES`; not needed for text, numbers, names and choices
    range: tuple[float, float] | None = None  # inclusive
    unset: str = ""  # what happens if it is not given, where the default value does not say
    keeps_models: bool = False  # a running group can change it without --relearn
    flag: str = ""  # if not the member's name
    see: str = ""  # the page of the docs that explains it

    # Filled in by `declared`.
    name: str = ""
    type: Any = None
    default: Any = None


@cache
def declared(struct: type[msgspec.Struct]) -> dict[str, Setting]:
    hints, found = get_type_hints(struct, include_extras=True), {}
    for member in msgspec.structs.fields(struct):
        match get_args(hints[member.name]):
            case (kind, Setting() as setting):
                flag = setting.flag or member.name.replace("_", "-")
                found[member.name] = replace(setting, name=member.name, type=kind, default=member.default, flag=flag)
    return found


def check_ranges(values: msgspec.Struct) -> None:
    for name, setting in declared(type(values)).items():
        value = getattr(values, name)
        if setting.range and value is not None and not setting.range[0] <= value <= setting.range[1]:
            raise ValueError(f"{name} must lie between {setting.range[0]:,} and {setting.range[1]:,}, not {value:,}.")
