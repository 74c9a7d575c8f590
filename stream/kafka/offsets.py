"""Start and end offsets of partitions, and a group's committed offsets."""

from collections.abc import Iterable
from typing import Any

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from stream.kafka.cluster import TIMEOUT, Cluster

EARLIEST, LATEST = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]


def beginnings(admin: AdminClient, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    return _listed(admin, topic, partitions, EARLIEST)


def ends(admin: AdminClient, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    """Past any open transaction, which hides all that follows it from a consumer, later commits included."""
    return _listed(admin, topic, partitions, LATEST)


class GroupOffsets:
    """Asks through a consumer. The admin client's call for this can abort the process when a broker restarts."""

    def __init__(self, cluster: Cluster, group: str, *, settled: bool = True) -> None:
        """If `settled`, an answer waits for any transaction that would move an offset."""
        self.consumer = cluster.consumer(group, {} if settled else {"isolation.level": "read_uncommitted"})

    def of(self, topic: str, partitions: Iterable[int]) -> dict[int, TopicPartition]:
        """For the partitions that have one."""
        asked = [TopicPartition(topic, partition) for partition in partitions]
        self.consumer.poll(0)  # drains the client's queue of errors
        found = self.consumer.committed(asked, TIMEOUT) if asked else []
        if error := next((each.error for each in found if each.error), None):
            raise KafkaException(error)
        return {each.partition: each for each in found if each.offset >= 0}

    def reached(self, topic: str, ends: dict[int, int]) -> bool:
        done = self.of(topic, ends)
        return all(partition in done and done[partition].offset >= end for partition, end in ends.items())


def _listed(admin: AdminClient, topic: str, partitions: Iterable[int], which: Any) -> dict[int, int]:
    wanted = {TopicPartition(topic, partition): which for partition in partitions}
    level = IsolationLevel.READ_UNCOMMITTED
    answers = admin.list_offsets(wanted, isolation_level=level, request_timeout=TIMEOUT) if wanted else {}
    try:
        found = {asked.partition: answer.result().offset for asked, answer in answers.items()}
        if any(offset < 0 for offset in found.values()):  # the client's way to say that a partition has no leader
            raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
    except KafkaException:
        admin.list_topics(topic, TIMEOUT)  # or the client would go on asking a former leader
        raise
    return found
