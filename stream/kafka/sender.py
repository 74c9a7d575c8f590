"""Publishes events."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message

from stream.kafka.cluster import Cluster


class Sender:
    def __init__(self, cluster: Cluster, topic: str) -> None:
        self.topic, self.producer = topic, cluster.producer(on_failure=self._failed)
        self.sent = 0
        self.failures: Counter[str] = Counter()

    def send(self, values: list[bytes], keys: Iterable[str | None]) -> None:
        for value, key in zip(values, keys, strict=False):
            self._send(value, key)
        self.sent += len(values)
        self.producer.poll(0)

    def finish(self) -> None:
        self.producer.flush()

    def _send(self, value: bytes, key: Any) -> None:
        while True:
            try:
                return self.producer.produce(self.topic, value, key)
            except BufferError:
                self.producer.poll(0.01)
            except KafkaException as error:
                return self._failed(error.args[0], None)

    def _failed(self, error: KafkaError, _: Message | None) -> None:
        self.failures[error.str()] += 1
