"""A subscriber's place in an alert topic, kept as the offsets of a consumer group.

It does not join the group, so there is no rebalance to wait for, and a second copy delivers everything again.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress

from confluent_kafka import OFFSET_BEGINNING, KafkaException, TopicPartition

from stream.errors import Failure
from stream.kafka.batches import Batch, consume
from stream.kafka.cluster import TIMEOUT, Cluster

WAIT = 0.2  # seconds for one read
UPKEEP = 60.0  # seconds between looks for new partitions, and commits that keep the offsets from expiring

log = logging.getLogger(__name__)


class Subscription:
    """Reads from the topic's beginning, because what is firing now may have begun before the position."""

    def __init__(self, cluster: Cluster, topic: str, partitions: int, group: str, *, from_beginning: bool) -> None:
        self.cluster, self.topic, self.group, self.consumer = cluster, topic, group, cluster.consumer(group)
        places = [TopicPartition(topic, partition) for partition in range(partitions)]
        try:
            marks = [self.consumer.get_watermark_offsets(place, TIMEOUT) for place in places]
            stored = {place.partition: place.offset for place in self.consumer.committed(places, 3 * TIMEOUT)}
            resumed = max(stored.values()) >= 0
            self.ends = {partition: high for partition, (_, high) in enumerate(marks)}
            self.committed = {p: max(stored[p], 0) if resumed or from_beginning else self.ends[p] for p in self.ends}
            self._commit()  # a new subscriber's `now` must not move with each restart
        except KafkaException as error:
            raise self._failure(error) from None
        if lost := sum(max(marks[p][0] - offset, 0) for p, offset in stored.items() if offset >= 0):
            log.warning("Up to %d alerts left the topic before they were forwarded.", lost)
        self.news_from = dict(self.committed)  # for the partitions that have not been read up to there
        self.positions = {partition: low for partition, (low, _) in enumerate(marks)}
        self.consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in self.positions])
        self.next_upkeep = time.monotonic() + UPKEEP

    @property
    def caught_up(self) -> bool:
        """With what was there at the start."""
        return not self.ends

    @property
    def reached(self) -> dict[int, int]:
        """What to commit once all that was read has been delivered."""
        return self.positions | self.news_from

    def read(self) -> Iterator[tuple[Batch, int]]:
        """Each batch, with the offset from which its records are news."""
        for batch in consume(self.consumer, wait=WAIT):
            partition = batch.partition
            yield batch, self.news_from.get(partition, 0)
            self.positions[partition] = batch.next_offset
            for goals in (self.news_from, self.ends):
                if batch.next_offset >= goals.get(partition, 0):
                    goals.pop(partition, None)
        if time.monotonic() > self.next_upkeep:
            self._take_new_partitions()
            self.commit(self.committed)
            self.next_upkeep = time.monotonic() + UPKEEP

    def commit(self, positions: dict[int, int]) -> None:
        self.committed = positions
        try:
            self._commit()
        except KafkaException as error:
            if "AUTHORIZATION" in error.args[0].name():
                raise self._failure(error) from None
            log.warning("Cannot store the position, so a restart would repeat alerts: %s.", self.cluster.explain(error))

    def close(self) -> None:
        self.consumer.close()

    def _commit(self) -> None:
        offsets = [TopicPartition(self.topic, partition, offset) for partition, offset in self.committed.items()]
        self.consumer.commit(offsets=offsets, asynchronous=False)

    def _take_new_partitions(self) -> None:
        with suppress(KafkaException):  # the next look will find them
            partitions = self.consumer.list_topics(self.topic, TIMEOUT).topics[self.topic].partitions
            for partition in partitions.keys() - self.positions.keys():
                self.consumer.incremental_assign([TopicPartition(self.topic, partition, OFFSET_BEGINNING)])
                self.positions[partition] = 0

    def _failure(self, error: KafkaException) -> Failure:
        remedy = "The forwarder needs Read on that group and on the topic, and no other consumer may be in the group."
        return Failure(f"Cannot keep a position as group {self.group!r}: {self.cluster.explain(error)}. {remedy}")
