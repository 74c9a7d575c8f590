"""Writes alerts, dead letters and input offsets in one transaction."""

import uuid
from collections.abc import Callable
from typing import Any

import msgspec
from confluent_kafka import KafkaException, TopicPartition

from stream.events.records import Reject
from stream.kafka.cluster import Cluster
from stream.kafka.job import Job
from stream.pipeline.alert import Alert

LONGEST_DEAD_LETTER = 64 * 1024


class Publisher:
    def __init__(self, cluster: Cluster, job: Job) -> None:
        self.job = job
        self.producer = cluster.producer(f"{job.group}.{uuid.uuid4().hex}")
        _retrying(self.producer.init_transactions)

    def commit(
        self, alerts: list[Alert], rejects: list[tuple[int, Reject]], offsets: dict[int, int], member: Any
    ) -> None:
        """All or nothing. `member` is the consumer's group metadata, by which the broker refuses a former owner."""
        self.producer.begin_transaction()
        for alert in alerts:
            self._produce(self.job.alerts_topic, key=alert.incident, value=msgspec.json.encode(alert))
        for partition, reject in rejects:
            headers = {
                "isowatch.topic": self.job.topic,
                "isowatch.partition": str(partition),
                "isowatch.offset": str(reject.offset),
                "isowatch.reason": reject.reason.value,
                "isowatch.length": str(len(reject.value)),
            }
            self._produce(self.job.dead_topic, value=reject.value[:LONGEST_DEAD_LETTER], headers=headers)
        positions = [TopicPartition(self.job.topic, partition, offset) for partition, offset in offsets.items()]
        _retrying(lambda: self.producer.send_offsets_to_transaction(positions, member))
        _retrying(self.producer.commit_transaction)

    def abort(self) -> None:
        self.producer.abort_transaction(10)

    def _produce(self, topic: str, **message: Any) -> None:
        try:
            self.producer.produce(topic, **message)
        except BufferError:
            self.producer.flush()
            self.producer.produce(topic, **message)


def _retrying(call: Callable[[], None]) -> None:
    while True:
        try:
            return call()
        except KafkaException as error:
            if not error.args[0].retriable():
                raise
