"""How a record of the internal topic names the original."""

import struct
from typing import Any, NamedTuple

from stream.kafka.publisher import Write

HEADER, ORIGIN = "isowatch.origin", struct.Struct(">iqq")
LONGEST_VALUE = 15_000_000  # far over what a pipeline reads, so a longer one is a dead letter whole or cut


class Origin(NamedTuple):
    partition: int
    offset: int
    timestamp: int  # not the new record's own, by which retention would delete history at once


def wrap(message: Any, topic: str, partition: int) -> Write:
    origin = ORIGIN.pack(message.partition(), message.offset(), message.timestamp()[1])
    value, headers = message.value(), [*(message.headers() or ()), (HEADER, origin)]
    return Write(topic, message.key(), value and value[:LONGEST_VALUE], partition, headers)


def end_of_history(topic: str, partition: int) -> Write:
    return Write(topic, None, None, partition)


def origin(message: Any) -> Origin | None:
    """None for the end of history."""
    name, value = (message.headers() or [(None, b"")])[-1]
    return Origin(*ORIGIN.unpack(value)) if name == HEADER else None
