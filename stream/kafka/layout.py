"""The topics that a group writes, and their settings."""

from stream.kafka.job import Job
from stream.kafka.publisher import LARGEST_RECORD
from stream.kafka.topics import TopicSpec

MOST_STATE_PARTITIONS = 32  # MSK Serverless allows a cluster 120 compacted partitions
# Compaction never touches the newest segment, and at the stock sizes a restore would read a gigabyte of old state.
PROMPT_COMPACTION = {
    "segment.bytes": (32 * 2**20, 50 * 2**20),  # the latter is Confluent Cloud's least
    "segment.ms": (600_000, 4 * 3_600_000),
    "min.cleanable.dirty.ratio": (0.2,),
}


def outputs(job: Job) -> list[TopicSpec]:
    policies = {job.dead_topic: "delete"}  # a compacted topic refuses records without a key
    return [TopicSpec(name, policy=policies.get(name)) for name in job.outputs]


def state(job: Job, partitions: int) -> TopicSpec:
    count = min(1 + partitions, MOST_STATE_PARTITIONS)
    return TopicSpec(job.state_topic, count, 2, "compact", PROMPT_COMPACTION, is_read=True)


def repartition(job: Job, partitions: int) -> TopicSpec:
    large_records = {"max.message.bytes": (LARGEST_RECORD, 8 * 2**20, 2 * 2**20)}
    return TopicSpec(job.repartition_topic, partitions, 1, "delete", large_records, is_read=True)
