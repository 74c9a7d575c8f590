"""A subscriber's place in an alert topic, kept as the offsets of a consumer group.

It does not join the group, so there is no rebalance to wait for, and a second copy delivers everything again.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, TopicPartition

from stream.errors import Failure
from stream.kafka.batches import Batch, Fetcher
from stream.kafka.cluster import TIMEOUT, Cluster
from stream.kafka.offsets import GroupOffsets

WAIT = 0.2  # seconds for one read
STARTUP_SECONDS = 30.0  # for a leader or the group's coordinator to be chosen
UPKEEP = 60.0  # seconds between looks for new partitions, and commits that keep the offsets from expiring

log = logging.getLogger(__name__)


class Subscription:
    """Reads from the topic's beginning, because what is firing now may have begun before the position."""

    def __init__(self, cluster: Cluster, topic: str, partitions: int, group: str, *, from_beginning: bool) -> None:
        self.cluster, self.topic, self.group = cluster, topic, group
        self.consumer = cluster.consumer(group, {"on_commit": self._on_commit})
        self.fetcher = Fetcher(self.consumer)
        self.positions: dict[int, int] = {}
        self.ends: dict[int, int] = {}  # at the start, of the partitions that have not been read up to there
        deadline = time.monotonic() + STARTUP_SECONDS
        while True:
            try:
                self._find_position(partitions, from_beginning)
                break
            except KafkaException as error:
                if _is_refusal(error) or time.monotonic() > deadline:
                    raise self._failure(error) from None
            time.sleep(WAIT)
        self.connected = True  # as of the last upkeep
        self.deliver_from = dict(self.committed)  # for the partitions that have not been read up to there
        self.consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in self.positions])
        self.next_upkeep = time.monotonic() + UPKEEP

    @property
    def caught_up(self) -> bool:
        """With what was there at the start."""
        return not self.ends

    @property
    def reached(self) -> dict[int, int]:
        """What to commit once all that was read has been delivered."""
        return self.positions | self.deliver_from

    def read(self) -> Iterator[tuple[Batch, int]]:
        """Each batch, with the offset from which its records are to be delivered."""
        for batch in self.fetcher.fetch(WAIT):
            partition = batch.partition
            yield batch, self.deliver_from.get(partition, 0)
            self.positions[partition] = batch.next_offset
            for goals in (self.deliver_from, self.ends):
                if batch.next_offset >= goals.get(partition, 0):
                    goals.pop(partition, None)
        if time.monotonic() > self.next_upkeep:
            self._keep_up()
            self.next_upkeep = time.monotonic() + UPKEEP

    def commit(self, positions: dict[int, int]) -> None:
        """Does not wait, since deliveries must go on while Kafka is down. `close` does."""
        self.committed = positions
        self.consumer.commit(offsets=self._offsets, asynchronous=True)

    def close(self) -> None:
        self.consumer.close()

    def _find_position(self, partitions: int, from_beginning: bool) -> None:
        for p in range(partitions):
            self.positions[p], self.ends[p] = self.consumer.get_watermark_offsets(
                TopicPartition(self.topic, p), TIMEOUT
            )
        with closing((offsets := GroupOffsets(self.cluster, self.group)).consumer):
            stored = {p: place.offset for p, place in offsets.of(self.topic, self.ends).items()}
        if lost := sum(max(self.positions[p] - offset, 0) for p, offset in stored.items()):
            log.warning("Up to %d alerts left the topic before they were forwarded.", lost)
        # A position past the end is one in an earlier topic of this name.
        valid = {p: offset for p, offset in stored.items() if offset <= self.ends[p]}
        self.committed = self.positions | valid if stored or from_beginning else dict(self.ends)
        # A new subscriber's `now` must not move with each restart.
        self.consumer.commit(offsets=self._offsets, asynchronous=False)

    @property
    def _offsets(self) -> list[TopicPartition]:
        return [TopicPartition(self.topic, partition, offset) for partition, offset in self.committed.items()]

    def _on_commit(self, error: KafkaError | None, _: object) -> None:
        if error:
            log.warning("Cannot store the position, so a restart would repeat alerts: %s.", self.cluster.explain(error))

    def _keep_up(self) -> None:
        try:
            partitions = self.consumer.list_topics(self.topic, TIMEOUT).topics[self.topic].partitions
        except KafkaException as error:
            self.connected = False
            log.warning("Waiting for Kafka: %s.", self.cluster.explain(error))
            return
        self.connected = True
        for partition in partitions.keys() - self.positions.keys():
            self.consumer.incremental_assign([TopicPartition(self.topic, partition, OFFSET_BEGINNING)])
            self.positions[partition] = 0
        self.commit(self.committed)

    def _failure(self, error: KafkaException) -> Failure:
        needs = "It needs Read on the topic and on that group, which must have no members. See --subscriber."
        remedy = needs if _is_refusal(error) else "Start it again once the cluster is well."
        return Failure(f"Cannot keep a position as group {self.group!r}: {self.cluster.explain(error)}. {remedy}")


def _is_refusal(error: KafkaException) -> bool:
    """To a group that has members, a commit from outside is one by an unknown member."""
    return "AUTHORIZATION" in error.args[0].name() or error.args[0].code() == KafkaError.UNKNOWN_MEMBER_ID
