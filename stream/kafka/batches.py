"""From what `consume()` returns to each partition's records."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from confluent_kafka import Consumer, KafkaError, Message

from detectors.arrays import Floats
from stream.errors import Failure
from stream.events.records import Records

BATCH = 8192
WAIT = 0.05  # seconds; `consume()` waits this long unless the batch fills, and signals wait for it
HOPELESS = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED)

log = logging.getLogger(__name__)


@dataclass
class Batch:
    partition: int
    records: Records
    next_offset: int  # may lie past the last record, since transaction markers take up offsets
    newest: float | None = None  # the last record's Kafka timestamp


def consume(consumer: Consumer) -> Iterator[Batch]:
    messages: list[Any] = consumer.consume(BATCH, WAIT)
    notices: list[Any] = []
    if any(map(Message.error, messages)):
        notices = list(filter(Message.error, messages))
        messages = [message for message in messages if not message.error()]
    partitions = np.fromiter(map(Message.partition, messages), np.int64, len(messages))
    for partition in np.flatnonzero(np.bincount(partitions)).tolist():
        own = np.flatnonzero(partitions == partition)
        together = own[-1] - own[0] == len(own) - 1
        yield _batch(
            partition, messages[own[0] : own[-1] + 1] if together else list(map(messages.__getitem__, own.tolist()))
        )
    for notice in notices:
        error = notice.error()
        if error.code() == KafkaError._PARTITION_EOF:
            yield Batch(
                notice.partition(), Records([], np.zeros(0, np.int64), partial(_timestamps, [])), notice.offset()
            )
        elif error.fatal() or error.code() in HOPELESS:
            raise Failure(f"Kafka refuses this consumer: {error.str()}. Check its permissions.")
        else:
            log.warning("Kafka: %s", error.str())


def _batch(partition: int, messages: list[Any]) -> Batch:
    first, last = messages[0].offset(), messages[-1].offset()
    gapless = last - first == len(messages) - 1
    offsets = np.arange(first, last + 1) if gapless else np.fromiter(map(Message.offset, messages), np.int64)
    records = Records(list(map(Message.value, messages)), offsets, partial(_timestamps, messages))
    return Batch(partition, records, last + 1, messages[-1].timestamp()[1] / 1000)


def _timestamps(messages: list[Any]) -> Floats:
    milliseconds = np.array(list(map(Message.timestamp, messages)), np.float64).reshape(-1, 2)[:, 1]
    return np.where(milliseconds < 0, np.nan, milliseconds / 1000)
