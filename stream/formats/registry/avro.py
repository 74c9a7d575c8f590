"""Avro records. Each is read with the schema that wrote it, so evolution only adds and drops fields.

fastavro reads the bytes with a schema that has no defaults, which only a reader's schema needs, and no logical types.
Those are applied here, so that a value that does not fit its type costs only its field.
"""

import base64
import json
import uuid
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

import fastavro
from fastavro.schema import SchemaParseException, UnknownType

from stream.formats import connect
from stream.formats.connect import Convert
from stream.formats.records import Fault
from stream.formats.registry.client import Source
from stream.formats.values import Unreadable

PER_SECOND = {"millis": 10**3, "micros": 10**6, "nanos": 10**9}
OF_INTEGERS: dict[str, Convert] = {"date": connect.date} | {
    f"{kind}-{unit}": partial(convert, per_second=per_second)
    for unit, per_second in PER_SECOND.items()
    for kind, convert in (
        ("time", connect.time_of_day),
        ("timestamp", connect.timestamp),
        ("local-timestamp", partial(connect.timestamp, zone="")),
    )
}
ESSENTIAL = ("type", "name", "namespace", "fields", "items", "values", "symbols", "size")
PYTHON_TYPES: dict[str, Any] = {"int": int, "long": int, "bytes": bytes, "fixed": bytes, "array": list, "map": dict}


def reader(source: Source) -> Callable[[bytes], Any]:
    named: dict[str, Any] = {}
    parsed: Any
    try:
        schemas = [json.loads(text) for text in (*source.references.values(), source.text)]
        *_, parsed = (fastavro.parse_schema(_essential(schema), named) for schema in schemas)
        # A field of a record may name types that are defined elsewhere, which a bare union or name may not.
        wrapper = {"type": "record", "name": "isowatch.Value", "fields": [{"name": "value", "type": parsed}]}
        parsed = fastavro.parse_schema(wrapper, named) if not isinstance(parsed, dict) else parsed
        converters = _Converters()
        *_, convert = (converters.of(schema, "") for schema in schemas)
    except (SchemaParseException, UnknownType, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable(Fault.BAD_SCHEMA) from None
    wrapped = parsed.get("name") == wrapper["name"]

    def read(payload: bytes) -> Any:
        value: Any = fastavro.schemaless_reader(
            BytesIO(payload), parsed, None, return_record_name=converters.by_name, handle_unicode_errors="replace"
        )
        value = value["value"] if wrapped else value
        return convert(value) if convert else value

    return read


def _essential(schema: Any) -> Any:
    """What decides the bytes."""
    if isinstance(schema, list):
        return list(map(_essential, schema))
    return (
        {name: _essential(schema[name]) for name in ESSENTIAL if name in schema} if isinstance(schema, dict) else schema
    )


class _Converters:
    """For each type, what makes its values plain data; None if they are already."""

    def __init__(self) -> None:
        self.named: dict[str, Convert | None] = {}
        self.kinds: dict[str, str] = {}
        self.by_name = False  # a record in a union must come with its name

    def of(self, schema: Any, space: str) -> Convert | None:
        if isinstance(schema, list):
            return self._union(schema, space)
        if isinstance(schema, str):
            return _text if schema == "bytes" else self.named.get(_full_name(schema, space))
        kind = schema["type"]
        if kind not in ("record", "error", "fixed", "enum"):
            return _logical(schema) or self._container(schema, space)
        name = _full_name(schema["name"], schema.get("namespace", space) or "")
        self.kinds[name] = kind
        self.named[name] = lambda value: own(value) if own else value  # for a field of its own type
        fields = {each["name"]: self.of(each["type"], name.rpartition(".")[0]) for each in schema.get("fields", ())}
        changed = {field: convert for field, convert in fields.items() if convert}
        own = self.named[name] = _logical(schema) or (
            connect.of_members(changed) if changed else _text if kind == "fixed" else None
        )
        return own

    def _container(self, schema: dict[str, Any], space: str) -> Convert | None:
        if schema["type"] not in ("array", "map"):
            return self.of(schema["type"], space)
        if not (convert := self.of(schema["items" if schema["type"] == "array" else "values"], space)):
            return None
        if schema["type"] == "array":
            return lambda items: list(map(convert, items))
        return lambda entries: {name: convert(value) for name, value in entries.items()}

    def _union(self, branches: list[Any], space: str) -> Convert | None:
        by_branch: dict[Any, Convert | None] = {}  # by a record's name, or else the Python type of its values
        has_named = False
        for branch in branches:
            convert, plain = self.of(branch, space), branch if isinstance(branch, dict) else {"type": branch}
            name = _full_name(plain.get("name") or plain["type"], plain.get("namespace", space) or "")
            kind: str = self.kinds.get(name) or plain["type"]
            by_branch[name if kind in ("record", "error") else PYTHON_TYPES.get(kind)] = convert
            self.by_name, has_named = self.by_name or kind in ("record", "error"), has_named or name in self.kinds
        if not (any(by_branch.values()) or has_named):
            return None

        def choose(value: Any) -> Any:
            branch, value = value if isinstance(value, tuple) else (type(value), value)
            convert = by_branch.get(branch) or by_branch.get(type(value))
            return convert(value) if convert else value

        return choose


def _logical(schema: dict[str, Any]) -> Convert | None:
    """An annotation that is invalid is ignored, as Avro's specification says."""
    kind, logical, scale = schema["type"], str(schema.get("logicalType")), schema.get("scale", 0)
    convert: Convert | None = None
    if logical == "decimal" and kind in ("bytes", "fixed") and isinstance(scale, int) and 0 <= scale < 1000:
        convert = partial(connect.decimal, scale=scale)
    elif logical == "uuid" and kind == "fixed":
        convert = lambda value: str(uuid.UUID(bytes=value))  # noqa: E731
    elif kind in ("int", "long", "record"):
        convert = OF_INTEGERS.get(logical) if kind != "record" else None
        convert = convert or connect.LOGICAL_TYPES.get(str(schema.get("connect.name")))
    return convert and connect.or_missing(convert)


def _full_name(name: str, space: str) -> str:
    return f"{space}.{name}" if space and "." not in name else name


def _text(value: bytes) -> str:
    return base64.b64encode(value).decode()
