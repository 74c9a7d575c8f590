"""The fields and their roles."""

from stream.pipeline.roles import Role, Value
from stream.pipeline.schema import Field, Schema
from stream.state.members import Members, Plain, pick
from stream.state.section import Section


def to_state(schema: Schema) -> Plain:
    fields = {name: pick(field, "path", "role", "why", "sample", "common") for name, field in schema.fields.items()}
    return {"fields": fields} | pick(schema, "columns", "order", "time", "time_format", "hour", "sampled", "growths")


def from_state(state: Members) -> Schema:
    return Schema(
        fields={name: _field(part) for name, part in state.keyed_parts("fields")},
        columns=state.get("columns", list[str]),
        order=state.get("order", list[str]),
        time=state.get("time", str | None),
        time_format=state.get("time_format", str | None),
        hour=state.get("hour", str | None),
        sampled=state.get("sampled", bool),
        growths=state.get("growths", dict[str, int]),
    )


def _field(state: Members) -> Field:
    return Field(
        path=state.get("path", tuple[str, ...]),
        role=state.get("role", Role),
        why=state.get("why", str),
        sample=state.get("sample", list[Value]),
        common=state.get("common", list[str]),
    )


SCHEMA = Section("schema", 1, to_state, from_state)
