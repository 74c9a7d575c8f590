"""Where partitions' state is kept."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Protocol

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from stream.kafka import offsets
from stream.kafka.batches import Fetcher
from stream.kafka.cluster import Cluster
from stream.kafka.publisher import Write
from stream.kafka.state.format import Change

STALLED_SECONDS = 30.0  # with no progress, after which a read starts again


@dataclass
class Stored:
    records: dict[str, bytes] = field(default_factory=dict)
    committed: TopicPartition | None = None  # the group's offset


class Store(Protocol):
    def load(self, partitions: list[int], cancelled: Event) -> dict[int, Stored]:
        """All that earlier owners committed. May take long, and is called from another thread."""

    def writes(self, partition: int, changes: Sequence[Change]) -> list[Write]:
        """What a commit must write to make these changes."""


class MemoryStore:
    """Lasts as long as the process."""

    def __init__(self) -> None:
        self.records: dict[int, dict[str, bytes]] = defaultdict(dict)

    def load(self, partitions: list[int], cancelled: Event) -> dict[int, Stored]:
        return {partition: Stored(dict(self.records[partition])) for partition in partitions}

    def writes(self, partition: int, changes: Sequence[Change]) -> list[Write]:
        for key, value in changes:
            _apply(self.records[partition], key, value)
        return []


class KafkaStore:
    def __init__(self, cluster: Cluster, group: str, watched: str, topic: str, partitions: int) -> None:
        self.cluster, self.group, self.watched, self.topic, self.partitions = cluster, group, watched, topic, partitions
        self.admin, self.offsets = cluster.admin(), offsets.GroupOffsets(cluster, group)

    def load(self, partitions: list[int], cancelled: Event) -> dict[int, Stored]:
        # First, since it waits for a former owner's last transaction.
        committed = self.offsets.of(self.watched, partitions)
        stored = {str(partition): Stored({}, committed.get(partition)) for partition in partitions}
        with closing(self.cluster.consumer(self.group)) as consumer:
            for key, value in read_log(self.admin, consumer, self.topic, set(map(self._home, partitions)), cancelled):
                owner, _, name = key.partition("/")
                if owner in stored:
                    _apply(stored[owner].records, name, value)
        return {int(partition): found for partition, found in stored.items()}

    def writes(self, partition: int, changes: Sequence[Change]) -> list[Write]:
        return [Write(self.topic, f"{partition}/{key}", value, self._home(partition)) for key, value in changes]

    def _home(self, partition: int) -> int:
        return 1 + partition % (self.partitions - 1)


def read_log(
    admin: AdminClient, consumer: Consumer, topic: str, partitions: Iterable[int], cancelled: Event
) -> Iterator[tuple[str, bytes | None]]:
    """The keys and values up to the log's true end, waiting for open transactions to be settled."""
    unread = {partition: end for partition, end in offsets.ends(admin, topic, partitions).items() if end}
    starts = offsets.beginnings(admin, topic, unread)
    consumer.assign([TopicPartition(topic, partition, start) for partition, start in starts.items()])
    fetcher, progressed = Fetcher(consumer), time.monotonic()
    while unread:
        if cancelled.is_set() or time.monotonic() - progressed > STALLED_SECONDS:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, f"{topic} cannot be read to its end"))
        for batch in fetcher.fetch(wait=0.01):
            progressed = time.monotonic()
            yield from (((each.key() or b"").decode(errors="replace"), each.value()) for each in batch.messages)
            if batch.next_offset >= unread.get(batch.partition, 0):
                unread.pop(batch.partition, None)


def _apply(records: dict[str, Any], key: str, value: bytes | None) -> None:
    if value is None:
        records.pop(key, None)
    else:
        records[key] = value
