"""Where logs begin and end, and where a group stands."""

from collections.abc import Iterable
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from stream.kafka.cluster import TIMEOUT

EARLIEST, LATEST = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]


def beginnings(admin: AdminClient, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    return _listed(admin, topic, partitions, EARLIEST)


def ends(admin: AdminClient, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    """Past any open transaction, which hides all that follows it from a consumer, later commits included."""
    return _listed(admin, topic, partitions, LATEST)


def committed(
    admin: AdminClient, group: str, topic: str, partitions: Iterable[int], *, settled: bool = True
) -> dict[int, TopicPartition]:
    """For the partitions that have an offset. If `settled`, raises while a transaction that would move one is open."""
    asked = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, partition) for partition in partitions])
    answer = admin.list_consumer_group_offsets([asked], require_stable=settled, request_timeout=TIMEOUT)[group]
    found = answer.result().topic_partitions
    if error := next((each.error for each in found if each.error), None):
        raise KafkaException(error)
    return {each.partition: each for each in found if each.offset >= 0}


def _listed(admin: AdminClient, topic: str, partitions: Iterable[int], which: Any) -> dict[int, int]:
    wanted = {TopicPartition(topic, partition): which for partition in partitions}
    level = IsolationLevel.READ_UNCOMMITTED
    answers = admin.list_offsets(wanted, isolation_level=level, request_timeout=TIMEOUT) if wanted else {}
    return {asked.partition: answer.result().offset for asked, answer in answers.items()}
