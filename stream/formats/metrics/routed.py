"""Some of a record's readings, as the router passes them on when the record's keys go to several partitions."""

import msgspec

from stream.formats.metrics.readings import HISTOGRAM_ROWS, Histogram, Reading
from stream.formats.records import Document, Fault

MAGIC = b"\xc1isowatch1"  # no text, JSON, Protobuf or registry frame begins with this byte


class Part(msgspec.Struct, array_like=True):
    format: str
    readings: list[Reading]
    indexes: list[int]  # in the original record
    fault: Fault | None = None  # if the original is bad in part, one of its parts has it
    original: bytes = b""  # for the dead letter


_decode = msgspec.msgpack.Decoder(Part).decode


def pack(part: Part) -> bytes:
    return MAGIC + msgspec.msgpack.encode(part)


def unpack(record: Document) -> Part | None:
    if not (isinstance(record, bytes) and record.startswith(MAGIC)):
        return None
    try:
        part = _decode(record[len(MAGIC) :])
    except (msgspec.DecodeError, ValueError):
        return None
    return part if len(part.indexes) == len(part.readings) and all(0 <= i < 2**31 for i in part.indexes) else None


def indexes_of(readings: list[Reading]) -> list[int]:
    indexes, index = [], 0
    for _, value, _ in readings:
        indexes.append(index)
        index += HISTOGRAM_ROWS if isinstance(value, Histogram) else 1
    return indexes
