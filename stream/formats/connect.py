"""Kafka Connect's JSON envelope, `{"schema", "payload"}`, and Debezium's change events with or without it."""

import base64
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache, partial
from typing import Any

import msgspec

from stream.formats import values
from stream.formats.records import Document, Fault
from stream.formats.times import EPOCH
from stream.formats.values import Unreadable

Convert = Callable[[Any], Any]

COMMIT_TIME = "@timestamp"  # the field that a change's time is put in
SNAPSHOT, INSERT = "r", "c"
LONGEST_DECIMAL = 512  # bytes


def decimal(unscaled: bytes | str, scale: int) -> float:
    """From two's complement, big-endian, which JSON carries in base64."""
    digits = base64.b64decode(unscaled, validate=True) if isinstance(unscaled, str) else unscaled
    if len(digits) > LONGEST_DECIMAL:
        return math.nan
    whole = int.from_bytes(digits, signed=True)
    return float(f"{whole}e{-scale}") if scale else whole


def date(days: int) -> str:
    return (EPOCH + timedelta(days=days)).date().isoformat()


def timestamp(count: int, per_second: int, zone: str = "Z") -> str:
    return (EPOCH + timedelta(microseconds=count * 10**6 // per_second)).isoformat() + zone


def time_of_day(count: int, per_second: int) -> str:
    return (EPOCH + timedelta(microseconds=count * 10**6 // per_second)).time().isoformat()


# By schema name. Debezium's timestamps stand for columns that have no time zone.
LOGICAL_TYPES: dict[str, Convert] = {
    "org.apache.kafka.connect.data.Date": date,
    "org.apache.kafka.connect.data.Time": partial(time_of_day, per_second=10**3),
    "org.apache.kafka.connect.data.Timestamp": partial(timestamp, per_second=10**3),
    "io.debezium.time.Date": date,
    "io.debezium.time.Time": partial(time_of_day, per_second=10**3),
    "io.debezium.time.MicroTime": partial(time_of_day, per_second=10**6),
    "io.debezium.time.NanoTime": partial(time_of_day, per_second=10**9),
    "io.debezium.time.Timestamp": partial(timestamp, per_second=10**3, zone=""),
    "io.debezium.time.MicroTimestamp": partial(timestamp, per_second=10**6, zone=""),
    "io.debezium.time.NanoTimestamp": partial(timestamp, per_second=10**9, zone=""),
    "io.debezium.time.MicroDuration": lambda micros: micros / 1e6,
    "io.debezium.data.VariableScaleDecimal": lambda number: decimal(number["value"], number["scale"]),
}


def or_missing(convert: Convert) -> Convert:
    """A value that does not fit its type costs only its field."""

    def guarded(value: Any) -> Any:
        try:
            return convert(value)
        except (ValueError, TypeError, LookupError, ArithmeticError):
            return None

    return guarded


def of_members(converters: dict[str, Convert]) -> Convert:
    def convert(struct: Any) -> Any:
        if not isinstance(struct, dict):
            return struct
        return struct | {name: each(struct[name]) for name, each in converters.items() if struct.get(name) is not None}

    return convert


@dataclass
class Change:
    event: dict[str, Any]
    op: str = INSERT


class Envelope(msgspec.Struct, gc=False):
    schema: msgspec.Raw
    payload: Any


_decode_envelope = msgspec.json.Decoder(Envelope).decode


def recognises(record: object) -> bool:
    if isinstance(record, dict) and record.keys() == {"schema", "payload"}:
        schema = record["schema"]
        return (isinstance(schema, dict) and schema.get("type") == "struct") or _is_change(record["payload"])
    return _is_change(record)


def read(record: Document, extras: Collection[str]) -> Change | None:
    """The row, with those members of a change event that `extras` names. None for an empty payload."""
    payload = _payload(record)
    if payload is None:
        return None
    if not isinstance(payload, dict):
        raise Unreadable(Fault.NOT_AN_OBJECT)
    if not _is_change(payload):
        return Change(payload)
    row = payload.get("after") or payload.get("before") or {}
    row = values.load_json(row.encode(errors="replace")) if isinstance(row, str) else row  # MongoDB's is JSON text
    if not isinstance(row, dict):
        raise Unreadable(Fault.NOT_AS_FORMAT)
    time = payload["source"].get("ts_ms") or payload.get("ts_ms")
    event = {name: payload[name] for name in extras if name in payload} | row
    return Change({COMMIT_TIME: time} | event if time else event, payload["op"])


def _is_change(payload: object) -> bool:
    if not (isinstance(payload, dict) and ("after" in payload or "before" in payload)):
        return False
    return isinstance(payload.get("op"), str) and isinstance(payload.get("source"), dict)


def _payload(record: Document) -> Any:
    if isinstance(record, bytes):
        if len(record) > values.LARGEST_RECORD:
            raise Unreadable(Fault.TOO_LARGE)
        try:
            envelope = _decode_envelope(record)
            return _schema_converter(bytes(envelope.schema))(envelope.payload)
        except (msgspec.DecodeError, ValueError, RecursionError):
            record = values.load_json(record)
    if isinstance(record, dict) and record.keys() == {"schema", "payload"}:
        return (_converter(record["schema"], 0) or _as_it_is)(record["payload"])
    return record


@lru_cache(maxsize=64)
def _schema_converter(schema: bytes) -> Convert:
    """Every record repeats its schema, which is most of its bytes."""
    return _converter(msgspec.json.decode(schema), 0) or _as_it_is


def _converter(schema: Any, depth: int) -> Convert | None:
    """None if values of this schema need no change."""
    if not isinstance(schema, dict) or depth > values.DEEPEST:
        return None
    name, members = str(schema.get("name")), schema.get("fields")
    if name == "org.apache.kafka.connect.data.Decimal":
        # With decimal.format=NUMERIC it is a number already.
        return or_missing(lambda n: decimal(n, int(schema["parameters"]["scale"])) if isinstance(n, str) else n)
    if name in LOGICAL_TYPES:
        return or_missing(LOGICAL_TYPES[name])
    found = {
        str(member.get("field")): convert
        for member in (members if isinstance(members, list) else ())
        if (convert := _converter(member, depth + 1))
    }
    return of_members(found) if found else None


def _as_it_is(value: Any) -> Any:
    return value
