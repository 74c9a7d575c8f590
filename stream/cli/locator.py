"""Where the records of a replay are to be found, once several partitions have been merged into one stream."""

from array import array
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from detectors.arrays import Ints
from stream.alerts.message import Alert, Flagged

OFFSET_BITS = 48

Message = TypeVar("Message", Alert, Flagged)


class Locator:
    """Until records are added, it changes nothing."""

    def __init__(self) -> None:
        self.places = array("q")  # by position in the merged stream: the partition, then the offset

    def add(self, messages: list[Any]) -> Ints:
        """Returns their positions."""
        self.places.extend(message.partition() << OFFSET_BITS | message.offset() for message in messages)
        return np.arange(len(self.places) - len(messages), len(self.places))

    def one(self, partition: int, offset: int) -> tuple[int, int]:
        return divmod(self.places[offset], 1 << OFFSET_BITS) if self.places else (partition, offset)

    def many(self, partition: int, offsets: Ints) -> tuple[Ints, Ints]:
        if not self.places:
            return np.full(len(offsets), partition), offsets
        return np.divmod(np.frombuffer(self.places, np.int64)[offsets], 1 << OFFSET_BITS)

    def traced(self, message: Message) -> Message:
        partition, offset = self.one(message.source.partition, message.source.offset)
        return replace(message, source=replace(message.source, partition=partition, offset=offset))
