"""What is decided once for a whole group, and stored."""

import uuid
from contextlib import closing
from enum import StrEnum
from threading import Event
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from msgspec import Struct

from stream.kafka.cluster import Cluster
from stream.kafka.state.format import decode, encode
from stream.kafka.state.store import read_log

HISTORY = 200_000  # offsets that a partition learns from, in silence, before it alerts
METADATA = "charter/"  # the prefix of its keys on the state topic


class Route(StrEnum):
    DIRECT = "direct"
    BY_KEY = "by key"  # through the repartition topic
    TO_ONE = "to one partition"  # likewise


class GroupMetadata(Struct, frozen=True, kw_only=True):
    epoch: int = 1  # models of an earlier one are relearned
    revision: int = 0  # within the epoch, for what was not yet known
    log: str = ""  # names the sequence of watched records; offsets in another mean nothing
    group: str
    topic: str
    topic_id: str = ""
    partitions: int
    shape: dict[str, Any] = {}  # the settings that the models depend on
    starts: list[int]  # where alerting began, by partition of the input
    history: int = HISTORY
    route: Route = Route.DIRECT
    routed_starts: list[int] = []  # where this log begins, by partition of the repartition topic
    state_partitions: int = 0

    def start(self, partition: int) -> int:
        """One that was added later is watched from its beginning."""
        return self.starts[partition] if partition < len(self.starts) else 0

    @property
    def scorers(self) -> int:
        """The partitions that share the budget."""
        return {Route.DIRECT: self.partitions, Route.BY_KEY: len(self.routed_starts), Route.TO_ONE: 1}[self.route]


def read_metadata(cluster: Cluster, admin: AdminClient, group: str, topic: str) -> GroupMetadata | None:
    """Workers that start together may each propose one. The first of the latest epoch and revision holds."""
    with closing(cluster.consumer(group, {"isolation.level": "read_uncommitted"})) as consumer:
        records = read_log(admin, consumer, topic, [0], Event())
        proposals = [decode(value, GroupMetadata) for key, value in records if key.startswith(METADATA)]
    return max(proposals, key=lambda each: (each.epoch, each.revision), default=None)


def propose_metadata(cluster: Cluster, topic: str, metadata: GroupMetadata) -> None:
    errors: list[KafkaError] = []
    defaults = {"enable.idempotence": False, "message.timeout.ms": 30_000}
    producer = cluster.producer(defaults, {"acks": "all"}, on_failure=lambda error, _: errors.append(error))
    producer.produce(topic, encode(metadata), METADATA + uuid.uuid4().hex, 0)
    producer.flush()
    if errors:
        raise KafkaException(errors[0])
