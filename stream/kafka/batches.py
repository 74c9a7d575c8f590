"""From what `consume()` returns to each partition's records."""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import filterfalse, groupby
from operator import call
from typing import Any

import numpy as np
from confluent_kafka import Consumer, KafkaError, Message

from detectors.arrays import Floats
from stream.errors import Failure
from stream.formats.records import Records

BATCH, BATCH_BYTES = 8192, 16 * 2**20
FIRST_BATCH = 64  # records, whose size is not yet known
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

    def between(self, start: int, stop: int) -> "Batch":
        if stop >= self.next_offset and start <= self.offsets.start:
            return self
        return self.split(start)[1].split(stop)[0]

    @property
    def offsets(self) -> range:
        """From its first record to its last."""
        if not self.messages:
            return range(self.next_offset, self.next_offset)
        return range(self.messages[0].offset(), self.messages[-1].offset() + 1)

    @cached_property
    def records(self) -> Records:
        messages = self.messages
        first = messages[0].offset() if messages else self.next_offset
        gapless = not messages or messages[-1].offset() - first == len(messages) - 1
        offsets = first + np.arange(len(messages)) if gapless else np.fromiter(map(Message.offset, messages), np.int64)
        keys, pairs = partial(_column, Message.key, messages), partial(_column, headers, messages)
        return Records(_column(Message.value, messages), offsets, partial(_timestamps, messages), keys, pairs)

    @property
    def newest(self) -> float | None:
        """The last record's Kafka timestamp, if it has one."""
        milliseconds = self.messages[-1].timestamp()[1] if self.messages else -1
        return milliseconds / 1000 if milliseconds >= 0 else None


class Fetcher:
    """Reads batches of about BATCH_BYTES at most, going by the size of the records before."""

    def __init__(self, consumer: Consumer) -> None:
        self.consumer, self.most = consumer, FIRST_BATCH

    def fetch(self, wait: float = WAIT) -> Iterator[Batch]:
        messages: list[Any] = self.consumer.consume(self.most, wait)
        notices: list[Any] = list(filter(Message.error, messages))
        if records := list(filterfalse(Message.error, messages)) if notices else messages:
            some = records[:: len(records) // 64 + 1]
            mean_bytes = sum(len(each) + len(each.key() or b"") for each in some) / len(some)
            self.most = int(min(BATCH_BYTES / (mean_bytes + 1) + 1, BATCH))
        by_partition: dict[Any, list[Any]] = defaultdict(list)
        for partition, run in groupby(records, Message.partition):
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


def headers(message: Any) -> list[tuple[str, bytes | None]]:
    """Empty if a name is not UTF-8, on which the client fails."""
    try:
        # The client returns a list with the error still pending, which a direct call, once optimised, does not check.
        return call(message.headers) or []
    except (SystemError, UnicodeError):
        message.set_headers([])  # the client would return its half-built list at the next call
        return []


def _column(part: Callable[[Any], Any], messages: list[Any]) -> list[Any]:
    return list(map(part, messages))


def _timestamps(messages: list[Any]) -> Floats:
    milliseconds = np.array(list(map(Message.timestamp, messages)), np.float64).reshape(-1, 2)[:, 1]
    return np.where(milliseconds < 0, np.nan, milliseconds / 1000)
