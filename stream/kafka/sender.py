"""Publishes events."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message

from stream.kafka.cluster import Cluster

ANY_PARTITION = -1


class Sender:
    def __init__(self, cluster: Cluster, topic: str, place: Callable[[str], int] | None = None) -> None:
        """`place` gives the partition of a key. Without it, the client does."""
        self.place = place
        self.topic, self.producer = topic, cluster.producer(on_failure=self._failed)
        self.sent = 0
        self.failures: Counter[str] = Counter()

    def send(self, values: Sequence[Any], keys: Iterable[str | None]) -> None:
        for value, key in zip(values, keys, strict=False):
            self._send(value, key)
        self.sent += len(values)
        self.producer.poll(0)

    def finish(self) -> None:
        self.producer.flush()

    def _send(self, value: bytes, key: Any) -> None:
        while True:
            try:
                return self.producer.produce(
                    self.topic, value, key, self.place(key) if self.place and key else ANY_PARTITION
                )
            except BufferError:
                self.producer.poll(0.01)
            except KafkaException as error:
                return self._failed(error.args[0], None)

    def _failed(self, error: KafkaError, _: Message | None) -> None:
        self.failures[error.str()] += 1
