"""A msgspec struct that fits a schema's events, and the way from a list of them to columns."""

import re
from collections.abc import Container
from datetime import UTC, datetime
from functools import reduce
from operator import iadd
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from stream.formats.packing import to_array
from stream.formats.times import Spelling
from stream.formats.values import BLANKS, LONGEST_CATEGORY, Path
from stream.pipeline.roles import Role
from stream.pipeline.schema import Field, Schema

Text = Annotated[str, Meta(max_length=LONGEST_CATEGORY)]
Whole = Annotated[int, Meta(ge=1 - 2**63, le=2**63 - 1)]
NEVER = datetime(9990, 1, 1)  # too late to be a time, so it reads as a missing one

# The type and the default for each role. A value of another type sends its record the slow way.
MEMBERS: dict[str, tuple[Any, Any]] = {
    Role.UNDECIDED: (Literal[BLANKS] | None, None),
    Role.NUMBER: (float | None, None),
    Role.CATEGORY: (Text | Whole | bool | None, None),
    Role.TAG: (Text | Whole | bool | None, None),
    Role.KEY: (str | int, ""),
    Role.INPUT: (str | int | float | bool | None, None),
    Role.IGNORED: (msgspec.Raw, None),
    Spelling.EPOCH: (float | None, None),
    Spelling.FORMATTED: (str | int | float | None, None),
    Spelling.ZONED: (Annotated[datetime, Meta(tz=True)], NEVER.replace(tzinfo=UTC)),
    Spelling.LOCAL: (Annotated[datetime, Meta(tz=False)], NEVER),
}
UNNAMEABLE = re.compile(r'["\\\x00-\x1f]')  # in a struct


class Layout:
    """One JSON object. Its members are fields, by name, or further objects."""

    def __init__(
        self, schema: Schema, fields: dict[str, Field] | None = None, path: Path = (), *, decoded: bool = False
    ) -> None:
        """With `decoded`, the struct is for converting dicts."""
        depth = len(path)
        leaves: dict[str, str] = {}
        objects: dict[str, dict[str, Field]] = {}
        if fields is None:  # msgspec expects members in the struct's order, and searches for one that is not
            fields = {name: schema.fields[name] for name in (*schema.order, *schema.fields) if name in schema.fields}
        for name, field in fields.items():
            member = field.path[depth]
            if UNNAMEABLE.search(member):
                continue
            if len(field.path) > depth + 1:
                objects.setdefault(member, {})[name] = field
            else:
                leaves[member] = name
        self.members: dict[str, str | Layout] = leaves | {
            m: Layout(schema, f, (*path, m), decoded=decoded) for m, f in objects.items()
        }
        self.struct = msgspec.defstruct(
            "Event",
            [(f"m{i}", *_type_and_default(member, schema, decoded)) for i, member in enumerate(self.members.values())],
            rename={f"m{i}": member for i, member in enumerate(self.members)},
            # An unknown member must reach the schema, unless that has no room for it.
            forbid_unknown_fields=schema.has_room(path),
            frozen=True,
            gc=False,
        )
        self.blank = self.struct()

    def columns(self, structs: list[Any], floats: Container[str]) -> dict[str, Any]:
        """A list for each field, except that those named in `floats` become arrays, all at once."""
        cells: list[Any] = reduce(iadd, map(msgspec.structs.astuple, structs), [])
        columns, places, width = dict[str, Any](), dict[str, int](), len(self.members)
        for i, member in enumerate(self.members.values()):
            if isinstance(member, str) and member in floats:
                places[member] = i
                continue
            column, cells[i::width] = cells[i::width], [None] * len(structs)
            if isinstance(member, str):
                columns[member] = column
            else:
                columns |= member.columns([inner or member.blank for inner in column], floats)
        table = to_array(cells if places else [])
        return columns | {name: table[i::width] for name, i in places.items()}


def _type_and_default(member: str | Layout, schema: Schema, decoded: bool) -> tuple[Any, Any]:
    if isinstance(member, Layout):
        return member.struct | None, member.blank
    field = schema.fields[member]
    if decoded and field.role is Role.IGNORED:
        return Any, None
    return MEMBERS[field.why if field.role is Role.TIME else field.role]
