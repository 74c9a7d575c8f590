"""Membership of a consumer group, which says who owns a partition.

The member reads nothing. Records come through a second consumer that is assigned each partition at an exact offset,
so no rebalance falls in the middle of a batch, and nothing depends on how the client pauses, seeks and resumes.
"""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from confluent_kafka import OFFSET_END, Consumer, KafkaError, KafkaException, TopicPartition

from stream.errors import Failure
from stream.kafka.cluster import Cluster

GENERATION = slice(7, 11)  # within the client's group metadata

log = logging.getLogger(__name__)


class Owner(Protocol):
    def assigned(self, partitions: list[int]) -> None: ...

    def revoked(self, partitions: list[int]) -> None:
        """This worker owns them until this returns."""

    def lost(self, partitions: list[int]) -> None:
        """Another worker may own them already."""


class Member:
    def __init__(self, cluster: Cluster, group: str, topic: str, owner: Owner) -> None:
        self.cluster, self.owner, self.consumer = cluster, owner, cluster.member(group)
        self.leaving = False
        self.consumer.subscribe(
            [topic],
            on_assign=self._assigned,
            on_revoke=partial(self._tell, owner.revoked),
            on_lost=partial(self._tell, owner.lost),
        )

    def poll(self) -> None:
        """Stay in the group. The owner's methods are called from here."""
        while (notice := self.consumer.poll(0)) is not None:
            if not (error := notice.error()) or error.code() == KafkaError._PARTITION_EOF:
                continue
            if error.fatal():
                raise Failure(f"Kafka put this worker out of its group: {self.cluster.explain(error)}. Check -X.")
            if refusal := self.cluster.refusal(error):
                raise refusal
            log.warning("Kafka: %s.", self.cluster.explain(error))

    def group_metadata(self) -> Any:
        """The member id and generation, by which the broker fences a former owner's transaction."""
        metadata = self.consumer.consumer_group_metadata()
        # An evicted member can be left with no generation, and the broker checks nothing on a commit that names none.
        if int.from_bytes(metadata[GENERATION], "little", signed=True) < 0:
            raise KafkaException(KafkaError(KafkaError.ILLEGAL_GENERATION, txn_requires_abort=True))
        return metadata

    def commit(self, positions: list[TopicPartition]) -> None:
        """Outside any transaction."""
        self.group_metadata()
        for position in self.consumer.commit(offsets=positions, asynchronous=False):
            if position.error:
                raise KafkaException(position.error)

    def close(self) -> None:
        self.leaving = True
        self.consumer.close()

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.incremental_assign([TopicPartition(each.topic, each.partition, OFFSET_END) for each in partitions])
        consumer.pause(partitions)
        self._tell(self.owner.assigned, consumer, partitions)

    def _tell(self, listener: Callable[[list[int]], None], _: Consumer, partitions: list[TopicPartition]) -> None:
        if not self.leaving:
            listener([each.partition for each in partitions])


class StaticAssignment:
    """Owns every partition, and joins no group."""

    def __init__(self, count_partitions: Callable[[], int], owner: Owner) -> None:
        self.count_partitions, self.owner, self.owned = count_partitions, owner, 0

    def poll(self) -> None:
        if (partitions := self.count_partitions()) > self.owned:
            self.owner.assigned(list(range(self.owned, partitions)))
            self.owned = partitions

    def close(self) -> None:
        """There is no group to leave."""
