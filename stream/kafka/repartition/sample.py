"""Whether a topic is partitioned by the key, judged from its latest records."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing

from confluent_kafka import TopicPartition

from stream.config.settings import MESSAGE_KEY
from stream.kafka import offsets
from stream.kafka.batches import consume
from stream.kafka.job import Job
from stream.kafka.repartition.inspector import Inspected, Inspector
from stream.kafka.state.metadata import Route
from stream.kafka.topics import Topics

SAMPLE = 2000  # records of each partition
CONVINCING = 100  # records that fell where their key had been seen before
MOST_ROUNDS = 100  # of reading, since an open transaction can hide the end

log = logging.getLogger(__name__)


def choose_route(topics: Topics, job: Job, inspector: Inspector, partitions: int, wait: Callable[[], None]) -> Route:
    """`wait` is called while the topic has nothing to judge by."""
    if job.repartition == "never" or not job.needs_grouping or (partitions == 1 and job.repartition == "auto"):
        return Route.DIRECT
    if not job.settings.key:
        return Route.TO_ONE
    if job.repartition == "always":
        return Route.BY_KEY
    if job.settings.key == MESSAGE_KEY:
        return Route.DIRECT
    if not any((sample := _sample(topics, job, inspector, partitions)).values()):
        log.info("Waiting for events, to see whether %s is partitioned by the key.", job.topic)
    while not any(sample.values()):
        wait()
        sample = _sample(topics, job, inspector, partitions)
    return Route.DIRECT if is_partitioned(sample) else Route.BY_KEY


def is_partitioned(sample: Mapping[int, list[Inspected]]) -> bool:
    """In doubt it is not: repartitioning needlessly costs only speed."""
    keyed = sample.values()
    homes = Counter(key for records in keyed for key in {record.key for record in records})
    if any(count > 1 for count in homes.values()):
        return False
    everything = [record for records in keyed for record in records]
    if all(record.message.key() == record.key.encode() for record in everything):
        return True
    # Records without a message key stick to one partition for a while, which proves nothing.
    deliberate = sum(map(bool, keyed)) > 1 or all(record.message.key() for record in everything)
    return deliberate and len(everything) - len(homes) >= CONVINCING


def _sample(topics: Topics, job: Job, inspector: Inspector, partitions: int) -> dict[int, list[Inspected]]:
    """Of the events that have a key."""
    lows, ends = (mark(topics.admin, job.topic, range(partitions)) for mark in (offsets.beginnings, offsets.ends))
    sample: dict[int, list[Inspected]] = {partition: [] for partition in ends}
    unread = {partition for partition, end in ends.items() if end > lows[partition]}
    with closing(topics.cluster.consumer(job.group)) as consumer:
        consumer.assign([TopicPartition(job.topic, p, max(lows[p], ends[p] - SAMPLE)) for p in unread])
        for _ in range(MOST_ROUNDS + partitions):
            for batch in consume(consumer) if unread else ():
                old, _new = batch.split(ends[batch.partition])
                sample[batch.partition] += [record for record in inspector.inspect(old) if record.key]
                if batch.next_offset >= ends[batch.partition]:
                    unread.discard(batch.partition)
    return sample
