"""How a record of the internal topic names the original."""

import struct
from typing import Any, NamedTuple

from stream.kafka.batches import headers
from stream.kafka.publisher import Write

HEADER, ORIGIN = "isowatch.origin", struct.Struct(">iqq")
OVERHEAD = 200  # bytes of a record batch, and HEADER_OVERHEAD of each header, beside what they hold
HEADER_OVERHEAD = 8


class Origin(NamedTuple):
    partition: int
    offset: int
    timestamp: int  # not the new record's own, by which retention would delete history at once


def wrap(message: Any, topic: str, partition: int) -> Write:
    origin = ORIGIN.pack(message.partition(), message.offset(), message.timestamp()[1])
    return Write(topic, message.key(), message.value(), partition, [*headers(message), (HEADER, origin)])


def size(write: Write) -> int:
    """At most, once it is compressed: data that does not shrink grows by up to 0.4%."""
    pairs = sum(len(name.encode()) + len(value or b"") + HEADER_OVERHEAD for name, value in write.headers)
    return (len(write.key or b"") + len(write.value or b"") + pairs) * 251 // 250 + OVERHEAD


def end_of_history(topic: str, partition: int) -> Write:
    return Write(topic, None, None, partition)


def origin(message: Any) -> Origin | None:
    """None for the end of history."""
    name, value = (headers(message) or [("", None)])[-1]
    return Origin(*ORIGIN.unpack(value)) if name == HEADER and value and len(value) == ORIGIN.size else None
