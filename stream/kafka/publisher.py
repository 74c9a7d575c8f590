"""Writes output, state and input offsets: all or nothing, or else in an order that can repeat but not lose."""

import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from enum import Enum, auto
from functools import partial
from threading import Thread
from typing import Any, NamedTuple, Protocol

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition

from stream.errors import Failure
from stream.kafka.cluster import CLIENT_LOG, TIMEOUT, Cluster, is_unsupported
from stream.kafka.member import Member

LARGEST_RECORD = 16_000_000  # bytes; only the repartition topic, which takes users' records as they are, needs this
# Whatever the user sets: no write is lost, refused for its size, or parted from the others of its key.
WRITING = {"acks": "all", "message.max.bytes": LARGEST_RECORD, "batch.size": 900_000, "partitioner": "murmur2_random"}
TRANSACTION_MS = 10_000
WITHIN_TRANSACTION = ("delivery.timeout.ms", "message.timeout.ms", "socket.timeout.ms")  # the client demands it
# `Transactional.log` must see every broken connection, whatever the user's settings.
CONNECTION_LOG = {"log_level": 7, "log.connection.close": True, "log.thread.name": True, "log.queue": True}


class Write(NamedTuple):
    topic: str
    key: str | bytes | None
    value: bytes | None
    partition: int = -1  # by the key
    headers: Any = None


class Result(Enum):
    COMMITTED = auto()
    REFUSED = auto()  # the same writes may be tried again
    UNKNOWN = auto()  # it may have been committed; only a restore can tell


class Publisher(Protocol):
    @property
    def failure(self) -> str:
        """Why the last commit failed."""

    def commit(
        self, output: Sequence[Write], state: Sequence[Write], positions: list[TopicPartition], member: Any
    ) -> Result:
        """`positions` must name every partition that is written for: they carry the check of ownership."""


class _KafkaPublisher:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.failure = cluster, ""
        self.undelivered: tuple[KafkaError, str] | None = None  # the first error of this commit, and its topic

    def _not_delivered(self, error: KafkaError, message: Message) -> None:
        if not self.undelivered and error.code() not in (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT):
            self.undelivered = error, message.topic() or ""

    def _note(self, error: KafkaException) -> None:
        """Raises if trying again cannot help."""
        self.cluster.tolerate(error)
        self.failure = self.cluster.explain(error)
        if self.undelivered:
            self.failure = f"Cannot write to {self.undelivered[1]}: {self.cluster.explain(self.undelivered[0])}"

    def _produce(self, producer: Any, writes: Sequence[Write]) -> None:
        for topic, key, value, partition, headers in writes:
            while True:
                try:
                    producer.produce(topic, value, key, partition, headers=headers)
                    break
                except BufferError:
                    if not len(producer):
                        raise KafkaException(KafkaError(KafkaError._QUEUE_FULL)) from None
                    producer.flush()
                except KafkaException as error:
                    self.undelivered = self.undelivered or (error.args[0], topic)
                    raise


class Transactional(_KafkaPublisher):
    def __init__(self, cluster: Cluster, group: str) -> None:
        super().__init__(cluster)
        self.id = f"{group}.{uuid.uuid4().hex}"
        self._renew()

    def commit(
        self, output: Sequence[Write], state: Sequence[Write], positions: list[TopicPartition], member: Member
    ) -> Result:
        self._renew_if_suspect()
        if_it_fails, self.undelivered = Result.REFUSED, None
        try:
            membership = member.group_metadata()
            self._initialise(1.0)
        except KafkaException as error:
            self._note(error)
            return Result.REFUSED
        try:
            self.producer.begin_transaction()
            self._produce(self.producer, [*output, *state])
            _resuming(partial(_bounded, self.producer.send_offsets_to_transaction, positions, membership, TIMEOUT))
            if_it_fails = Result.UNKNOWN  # the client may have repeated a request that had worked
            _resuming(lambda: self.producer.commit_transaction(TIMEOUT))
        except KafkaException as error:
            self.cluster.tolerate(error)
            aborted = self._abort()  # which also reports the records that failed
            self._note(error)
            return if_it_fails if aborted else Result.UNKNOWN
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
        defaults = {"compression.type": "lz4", "metadata.recovery.strategy": "none"}
        fixed = {**transaction_settings(self.cluster, self.id), **CONNECTION_LOG, "logger": self}
        self.producer: Producer = self.cluster.producer(defaults, fixed, self._not_delivered)
        try:
            self._initialise(0.001)  # goes on in the background
        except KafkaException as error:
            self.cluster.tolerate(error)

    def _initialise(self, seconds: float) -> None:
        if not self.initialised:
            init_transactions(self.cluster, self.producer, seconds)
            self.producer.poll(0)
            self.initialised, self.suspect = True, False

    def log(self, level: int, form: str, facility: str, client: str, text: str) -> None:
        """The client's log, which is the only sign of a broken connection.

        The client then repeats its request. The first may still arrive, and would end a later transaction.
        """
        self.suspect |= facility in ("FAIL", "REQTMOUT") and "TxnCoordinator" in text
        CLIENT_LOG.log(level, form, facility, client, text)


class AtLeastOnce(_KafkaPublisher):
    """For services without transactions."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        defaults = {"compression.type": "lz4", "enable.idempotence": False, "message.timeout.ms": TRANSACTION_MS}
        self.producer = cluster.producer(defaults, {**WRITING, "max.in.flight": 1}, self._not_delivered)

    def commit(
        self, output: Sequence[Write], state: Sequence[Write], positions: list[TopicPartition], member: Member
    ) -> Result:
        try:
            self._deliver(output)
            member.commit(positions)  # the only check of ownership there is, so it comes before the state
            self._deliver(state)
        except KafkaException as error:
            self._note(error)
            return Result.REFUSED
        return Result.COMMITTED

    def _deliver(self, writes: Sequence[Write]) -> None:
        self.undelivered = None
        self._produce(self.producer, writes)
        self.producer.flush()
        if self.undelivered:
            raise KafkaException(self.undelivered[0])


def transaction_settings(cluster: Cluster, transactional_id: str) -> dict[str, Any]:
    """No request can outlast its transaction, so longer timeouts of the user's are cut to it."""
    timeout = cluster.settings.get("transaction.timeout.ms", str(TRANSACTION_MS))
    given = {name: value for name in WITHIN_TRANSACTION if (value := cluster.settings.get(name, "")).isdecimal()}
    cut = {name: min(int(value), int(timeout)) for name, value in given.items()} if timeout.isdecimal() else {}
    return (
        {"transactional.id": transactional_id, "transaction.timeout.ms": timeout, "enable.idempotence": True}
        | WRITING
        | cut
    )


def init_transactions(cluster: Cluster, producer: Producer, seconds: float) -> None:
    try:
        producer.init_transactions(seconds)
    except KafkaException as error:
        if is_unsupported(error.args[0]):
            remedy = "Use --delivery at-least-once."
            raise Failure(f"This Kafka service has no transactions: {cluster.explain(error)}. {remedy}") from None
        raise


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
