"""From what `consume()` returns to each partition's records."""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import filterfalse, groupby
from typing import Any

import numpy as np
from confluent_kafka import Consumer, KafkaError, Message

from detectors.arrays import Floats
from stream.errors import Failure
from stream.formats.records import Records

BATCH = 8192
WAIT = 0.04  # seconds; `consume()` waits this long unless the batch fills, and signals wait for it

log = logging.getLogger(__name__)


@dataclass
class Batch:
    partition: int
    messages: list[Any]
    next_offset: int  # may lie past the last record, since transaction markers take up offsets
    out_of_range: bool = False  # the log no longer holds the offset that was to be read

    def split(self, offset: int) -> tuple["Batch", "Batch"]:
        """The records before `offset`, and the rest."""
        count = bisect_left(self.messages, offset, key=lambda message: message.offset())
        before = Batch(self.partition, self.messages[:count], min(offset, self.next_offset))
        return before, Batch(self.partition, self.messages[count:], self.next_offset)

    @cached_property
    def records(self) -> Records:
        messages = self.messages
        first = messages[0].offset() if messages else self.next_offset
        gapless = not messages or messages[-1].offset() - first == len(messages) - 1
        offsets = first + np.arange(len(messages)) if gapless else np.fromiter(map(Message.offset, messages), np.int64)
        keys, headers = partial(_column, Message.key, messages), partial(_column, Message.headers, messages)
        return Records(_column(Message.value, messages), offsets, partial(_timestamps, messages), keys, headers)

    @property
    def newest(self) -> float | None:
        """The last record's Kafka timestamp, if it has one."""
        milliseconds = self.messages[-1].timestamp()[1] if self.messages else -1
        return milliseconds / 1000 if milliseconds >= 0 else None


def consume(consumer: Consumer, most: int = BATCH, wait: float = WAIT) -> Iterator[Batch]:
    messages: list[Any] = consumer.consume(most, wait)
    notices: list[Any] = list(filter(Message.error, messages))
    by_partition: dict[Any, list[Any]] = defaultdict(list)
    for partition, run in groupby(filterfalse(Message.error, messages) if notices else messages, Message.partition):
        by_partition[partition] += run
    for partition, own in by_partition.items():
        yield Batch(partition, own, own[-1].offset() + 1)
    for notice in notices:
        error = notice.error()
        if error.code() in (KafkaError._PARTITION_EOF, KafkaError._AUTO_OFFSET_RESET):
            yield Batch(notice.partition(), [], notice.offset(), error.code() == KafkaError._AUTO_OFFSET_RESET)
        elif error.fatal() or error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise Failure(f"Kafka refuses to be read: {error.str()}. `isowatch check` lists what to ask for.")
        elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # a reader does not need its group
            log.warning("Kafka: %s", error.str())


def _column(part: Callable[[Any], Any], messages: list[Any]) -> list[Any]:
    return list(map(part, messages))


def _timestamps(messages: list[Any]) -> Floats:
    milliseconds = np.array(list(map(Message.timestamp, messages)), np.float64).reshape(-1, 2)[:, 1]
    return np.where(milliseconds < 0, np.nan, milliseconds / 1000)
