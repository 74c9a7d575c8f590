"""The topics that a group writes, and the settings that they need."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from stream.kafka.job import Job
from stream.kafka.publisher import LARGEST_RECORD

LEAST_MESSAGE_BYTES = 1_000_000
# Compaction never touches the newest segment, and at the stock sizes a restore would read a gigabyte of old state.
COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(32 * 2**20),
    "segment.ms": "600000",
    "min.cleanable.dirty.ratio": "0.2",
}


@dataclass(frozen=True)
class OwnTopic:
    name: str
    partitions: int = 1
    least_partitions: int = 1
    settings: dict[str, str] = field(default_factory=dict)
    is_read: bool = False

    def faults(self, settings: dict[str, str]) -> Iterator[tuple[str, str]]:
        """Each setting of an existing topic that would lose data, with the value that it needs."""
        policy = self.settings.get("cleanup.policy")
        if policy and settings.get("cleanup.policy", policy) != policy:
            yield "cleanup.policy", policy
        if int(settings.get("max.message.bytes", LEAST_MESSAGE_BYTES)) < LEAST_MESSAGE_BYTES:
            yield "max.message.bytes", str(LEAST_MESSAGE_BYTES)


def outputs(job: Job) -> list[OwnTopic]:
    needs = {job.dead_topic: {"cleanup.policy": "delete"}}  # a compacted topic refuses records without a key
    return [OwnTopic(name, settings=needs.get(name, {})) for name in job.outputs]


def state(job: Job, partitions: int) -> OwnTopic:
    return OwnTopic(job.state_topic, 1 + partitions, 2, COMPACTED, is_read=True)


def repartition(job: Job, partitions: int) -> OwnTopic:
    settings = {"cleanup.policy": "delete", "max.message.bytes": str(LARGEST_RECORD)}
    return OwnTopic(job.repartition_topic, partitions, settings=settings, is_read=True)
