"""Protobuf records, from the registry's descriptors and with no generated classes."""

import base64
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from operator import attrgetter
from typing import Any

from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from stream.formats.records import Fault
from stream.formats.registry.client import Source
from stream.formats.registry.descriptors import built_in, descriptors
from stream.formats.values import Unreadable

Convert = Callable[[Any], Any]

OWN_FILE = "isowatch_record.proto"

WELL_KNOWN: dict[str, Convert] = {
    "google.protobuf.Timestamp": lambda stamp: stamp.seconds + stamp.nanos / 1e9,
    "google.protobuf.Duration": lambda span: span.seconds + span.nanos / 1e9,
    "google.protobuf.Struct": json_format.MessageToDict,
    "google.protobuf.Value": json_format.MessageToDict,
    "google.protobuf.ListValue": json_format.MessageToDict,
    "confluent.type.Decimal": lambda n: float(Decimal(int.from_bytes(n.value, signed=True)).scaleb(-n.scale)),
}


def reader(source: Source) -> Callable[[bytes], Any]:
    pool = descriptor_pool.DescriptorPool()
    try:
        for file in descriptors(source.references | {OWN_FILE: source.text}):
            _add(pool, file)
    except (DecodeError, ValueError, TypeError, KeyError):
        raise Unreadable(Fault.BAD_SCHEMA) from None

    @cache
    def message_at(indexes: tuple[int, ...]) -> tuple[Any, Convert]:
        """The first index picks a message in the file, and each further one a message nested in that."""
        names, siblings = [file.package], file.message_type
        for index in indexes:
            names.append(siblings[index].name)
            siblings = siblings[index].nested_type
        descriptor = pool.FindMessageTypeByName(".".join(filter(None, names)))
        return message_factory.GetMessageClass(descriptor).FromString, _message(descriptor, {})

    def read(payload: bytes) -> Any:
        indexes, start = _indexes(payload) if payload[0] else ((0,), 1)
        parse, convert = message_at(indexes)
        return convert(parse(payload[start:]))

    return read


def _add(pool: Any, file: FileDescriptorProto) -> None:
    for name in file.dependency:
        try:
            pool.FindFileByName(name)
        except KeyError:
            _add(pool, built_in(name))
    pool.Add(file)


def _indexes(payload: bytes) -> tuple[tuple[int, ...], int]:
    """A count and then that many indexes, as zigzag varints; and where they end."""
    numbers: list[int] = []
    number = shift = 0
    for place, byte in enumerate(payload[:64]):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append(number >> 1)
            number = shift = 0
            if len(numbers) > numbers[0]:
                return tuple(numbers[1:]), place + 1
    raise Unreadable(Fault.NOT_AS_SCHEMA)


def _message(descriptor: Any, known: dict[str, Convert]) -> Convert:
    """Unlike `MessageToDict`, this keeps zeros, which are measurements, and reads plain members in one call."""
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return attrgetter("value")
    if found := WELL_KNOWN.get(descriptor.full_name) or known.get(descriptor.full_name):
        return found
    plain = [
        f.name
        for f in descriptor.fields
        if not (f.has_presence or f.is_repeated or f.enum_type or f.type == f.TYPE_BYTES)
    ]
    plain = plain if len(plain) > 1 else []  # for one name, `attrgetter` gives no tuple
    read_plain = attrgetter(*plain) if plain else lambda _: ()
    others: list[tuple[str, bool, Convert]] = []

    def convert(message: Any) -> dict[str, Any]:
        event = dict(zip(plain, read_plain(message), strict=False))
        for name, optional, member in others:
            if not optional or message.HasField(name):
                event[name] = member(getattr(message, name))
        return event

    known[descriptor.full_name] = convert  # ahead of its members, which may be of its own type
    others += [(f.name, f.has_presence, _member(f, known)) for f in descriptor.fields if f.name not in plain]
    return convert


def _member(field: Any, known: dict[str, Convert]) -> Convert:
    if field.message_type and field.message_type.GetOptions().map_entry:
        value = _single(field.message_type.fields_by_name["value"], known)
        return lambda entries: {str(key): value(entries[key]) for key in sorted(entries)}
    single = _single(field, known)
    return (lambda items: list(map(single, items))) if field.is_repeated else single


def _single(field: Any, known: dict[str, Convert]) -> Convert:
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number, number)
    if field.type == field.TYPE_BYTES:
        return lambda value: base64.b64encode(value).decode()
    return _message(field.message_type, known) if field.message_type else lambda value: value
