"""Writes output, state and input offsets: all or nothing, or else in an order that can repeat but not lose."""

import logging
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from stream.kafka.cluster import TIMEOUT, Cluster
from stream.kafka.member import Member

LARGEST_RECORD = 16_000_000  # bytes; only the repartition topic, which takes users' records as they are, needs this
PRODUCING = {"compression.type": "lz4", "message.max.bytes": LARGEST_RECORD, "batch.size": 900_000}

log = logging.getLogger(__name__)


class Write(NamedTuple):
    topic: str
    key: str | bytes | None
    value: bytes | None
    partition: int = -1  # by the key
    headers: Any = None


class Result(Enum):
    COMMITTED = auto()
    REFUSED = auto()  # the same writes may be tried again
    UNKNOWN = auto()  # only what is in Kafka can tell


class Publisher(Protocol):
    def commit(
        self, output: Sequence[Write], state: Sequence[Write], positions: list[TopicPartition], member: Any
    ) -> Result:
        """`positions` must name every partition that is written for: they carry the check of ownership."""


class Transactional:
    def __init__(self, cluster: Cluster, group: str) -> None:
        self.cluster, self.id = cluster, f"{group}.{uuid.uuid4().hex}"
        self._renew()

    def commit(
        self, output: Sequence[Write], state: Sequence[Write], positions: list[TopicPartition], member: Member
    ) -> Result:
        result, begun = Result.COMMITTED, False
        try:
            credentials = member.credentials()
            self._initialise(1.0)
            self.producer.begin_transaction()
            begun = True
            _produce(self.producer, [*output, *state])
            _resuming(lambda: self.producer.send_offsets_to_transaction(positions, credentials, TIMEOUT))
            _resuming(lambda: self.producer.commit_transaction(TIMEOUT))
        except KafkaException as exception:
            result = self._recover(exception.args[0], begun)
        with suppress(KafkaException):  # a fatal error, which the next commit meets too
            self.producer.poll(0)
        if self.suspect and begun:
            self._renew()
        return result

    def _recover(self, error: KafkaError, begun: bool) -> Result:
        if refusal := self.cluster.refusal(error):
            raise refusal from None
        log.debug("A commit failed: %s.", self.cluster.explain(error))
        if not begun:
            if error.fatal():
                self._renew()
            return Result.REFUSED
        try:
            self.producer.abort_transaction(TIMEOUT)  # which the client only allows if no commit is in doubt
        except KafkaException as exception:
            if refusal := self.cluster.refusal(exception.args[0]):
                raise refusal from None
            self.suspect = True
            return Result.UNKNOWN
        return Result.REFUSED

    def _renew(self) -> None:
        """A new producer with the same id settles the old one's transaction, and has its late requests refused."""
        self.initialised = self.suspect = False
        defaults = PRODUCING | {"transaction.timeout.ms": 10_000}
        self.producer: Producer = self.cluster.producer(
            defaults, {"transactional.id": self.id, "error_cb": self._troubled}
        )
        try:
            self._initialise(0.001)  # goes on in the background
        except KafkaException as error:
            if refusal := self.cluster.refusal(error.args[0]):
                raise refusal from None

    def _initialise(self, seconds: float) -> None:
        if not self.initialised:
            self.producer.init_transactions(seconds)
            self.producer.poll(0)
            self.initialised, self.suspect = True, False

    def _troubled(self, error: KafkaError) -> None:
        """A request that was sent again over a new connection may yet arrive, and end a later transaction."""
        self.cluster.note(error)
        self.suspect = True


class AtLeastOnce:
    """For services without transactions."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.errors = cluster, list[KafkaError]()
        defaults = PRODUCING | {"enable.idempotence": False, "max.in.flight": 1, "message.timeout.ms": 10_000}
        self.producer = cluster.producer(defaults, on_failure=lambda error, _: self.errors.append(error))

    def commit(
        self, output: Sequence[Write], state: Sequence[Write], positions: list[TopicPartition], member: Member
    ) -> Result:
        try:
            self._deliver(output)
            member.commit(positions)  # the only check of ownership there is, so it comes before the state
            self._deliver(state)
        except KafkaException as error:
            if refusal := self.cluster.refusal(error.args[0]):
                raise refusal from None
            return Result.REFUSED
        return Result.COMMITTED

    def _deliver(self, writes: Sequence[Write]) -> None:
        self.errors.clear()
        _produce(self.producer, writes)
        self.producer.flush()
        if self.errors:
            raise KafkaException(self.errors[0])


def _produce(producer: Any, writes: Sequence[Write]) -> None:
    for topic, key, value, partition, headers in writes:
        try:
            producer.produce(topic, value, key, partition, headers=headers)
        except BufferError:
            producer.flush()
            producer.produce(topic, value, key, partition, headers=headers)


def _resuming(call: Callable[[], None]) -> None:
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            return call()
        except KafkaException as error:
            if not error.args[0].retriable() or time.monotonic() > deadline:
                raise
