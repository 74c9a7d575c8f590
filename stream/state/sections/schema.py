"""The fields and their roles."""

import numpy as np

from stream.formats.known import JSON
from stream.pipeline.fields.review import LAST_TAG_REVIEW
from stream.pipeline.fields.tags import TagFinder
from stream.pipeline.roles import Role, Value
from stream.pipeline.schema import Field, Schema
from stream.state.members import Members, Plain, pick
from stream.state.section import Section


def to_state(schema: Schema) -> Plain:
    return {
        "fields": {name: _field_to_state(field) for name, field in schema.fields.items()},
        "retired": {name: _field_to_state(field) for name, field in schema.retired.items()},
        "tag_finder": pick(schema.tag_finder, "keys", "times")
        | {"categories": {name: {"hashes": hashes} for name, hashes in schema.tag_finder.categories.items()}},
    } | pick(schema, "columns", "order", "times", "hour", "doubt", "sampled", "growths", "format", "objects", "records")


def from_state(state: Members) -> Schema:
    return Schema(
        fields={name: _field(part) for name, part in state.keyed_parts("fields")},
        columns=state.get("columns", list[str]),
        order=state.get("order", list[str]),
        retired={name: _field(part) for name, part in state.keyed_parts("retired")},
        times=state.get("times", list[str]),
        doubt=state.get("doubt", str | None),
        format=state.get("format", str | None),
        objects=state.get("objects", int),
        records=state.get("records", int),
        tag_finder=_tag_finder(state.part("tag_finder")),
        hour=state.get("hour", str | None),
        sampled=state.get("sampled", bool),
        growths=state.get("growths", dict[str, int]),
    )


def _tag_finder(state: Members) -> TagFinder:
    categories = {name: part.array("hashes", np.int64) for name, part in state.keyed_parts("categories")}
    return TagFinder(state.array("keys", np.int64), state.array("times", np.float64), categories)


def _field_to_state(field: Field) -> Plain:
    return pick(field, "path", "role", "why", "sample", "common", "since", "time_format")


def _field(state: Members) -> Field:
    return Field(
        path=state.get("path", tuple[str, ...]),
        role=state.get("role", Role),
        why=state.get("why", str),
        sample=state.get("sample", list[Value]),
        common=state.get("common", list[str]),
        since=state.get("since", int),
        time_format=state.get("time_format", str | None),
    )


def _from_1(old: Plain) -> Plain:
    """Version 1 read only JSON, with one time field. Its keys keep their baselines, so no tags are looked for."""
    time, form = old.pop("time"), old.pop("time_format")
    for name, field in old["fields"].items():
        field |= {"since": 0, "time_format": form if name == time else None}
    settled = {"format": JSON, "records": LAST_TAG_REVIEW} if old["fields"] else {}
    return to_state(Schema()) | old | settled | {"times": [time] if time else []}


SCHEMA = Section("schema", 2, to_state, from_state, {1: _from_1})
