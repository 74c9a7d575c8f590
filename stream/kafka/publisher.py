"""Writes output, state and input offsets: all or nothing, or else in an order that can repeat but not lose."""

import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from enum import Enum, auto
from functools import partial
from threading import Thread
from typing import Any, NamedTuple, Protocol

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from stream.kafka.cluster import TIMEOUT, Cluster
from stream.kafka.member import Member

LARGEST_RECORD = 16_000_000  # bytes; only the repartition topic, which takes users' records as they are, needs this
PRODUCING = {"compression.type": "lz4", "message.max.bytes": LARGEST_RECORD, "batch.size": 900_000}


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
        self._renew_if_suspect()
        if_it_fails = Result.REFUSED
        try:
            credentials = member.credentials()
            self._initialise(1.0)
        except KafkaException as error:
            self.cluster.tolerate(error)
            return Result.REFUSED
        try:
            self.producer.begin_transaction()
            _produce(self.producer, [*output, *state])
            _resuming(partial(_bounded, self.producer.send_offsets_to_transaction, positions, credentials, TIMEOUT))
            if_it_fails = Result.UNKNOWN  # the client may have repeated a request that had worked
            _resuming(lambda: self.producer.commit_transaction(TIMEOUT))
        except KafkaException as error:
            self.cluster.tolerate(error)
            return if_it_fails if self._abort() else Result.UNKNOWN
        finally:
            self._renew_if_suspect()
        return Result.COMMITTED

    def _renew_if_suspect(self) -> None:
        try:
            self.producer.poll(0)
        except KafkaException:  # a fatal error
            self._renew()
        if self.suspect and self.initialised:
            self._renew()

    def _abort(self) -> bool:
        try:
            self.producer.abort_transaction(TIMEOUT)
        except KafkaException as error:
            self.cluster.tolerate(error)
            self.suspect = True
            return False
        return True

    def _renew(self) -> None:
        """A new producer with the same id settles the old one's transaction, and has its late requests refused."""
        self.initialised = self.suspect = False
        defaults = PRODUCING | {"transaction.timeout.ms": 10_000, "metadata.recovery.strategy": "none"}
        fixed = {"transactional.id": self.id, "logger": self, "log_level": 6}
        self.producer: Producer = self.cluster.producer(defaults, fixed)
        try:
            self._initialise(0.001)  # goes on in the background
        except KafkaException as error:
            self.cluster.tolerate(error)

    def _initialise(self, seconds: float) -> None:
        if not self.initialised:
            self.producer.init_transactions(seconds)
            self.producer.poll(0)
            self.initialised, self.suspect = True, False

    def log(self, _level: int, _format: str, facility: str, _client: str, text: str) -> None:
        """The client's log, which alone tells of a broken connection.

        The client then repeats its request. The first may still arrive, and would end a later transaction.
        """
        self.suspect |= facility in ("FAIL", "REQTMOUT") and "TxnCoordinator" in text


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
            self.cluster.tolerate(error)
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


def _bounded(call: Callable[..., object], *arguments: Any) -> None:
    """For a call that can ignore its timeout and never return (librdkafka#5456). Its thread is then left behind."""
    result: Future[object] = Future()

    def run() -> None:
        try:
            result.set_result(call(*arguments))
        except KafkaException as error:
            result.set_exception(error)

    Thread(target=run, daemon=True).start()
    try:
        result.result(TIMEOUT + 1)
    except TimeoutError:
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT)) from None
