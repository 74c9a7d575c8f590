"""A topic's latest records, from which a new group checks its settings and chooses its route."""

import logging
from contextlib import closing

from confluent_kafka import TopicPartition

from stream.errors import Failure
from stream.kafka import offsets
from stream.kafka.batches import Batch, Fetcher
from stream.kafka.feed import Translate
from stream.kafka.job import Job
from stream.kafka.topics import Topics
from stream.pipeline.checks import check_settings

RECORDS = 2000  # of each partition
MOST_BYTES = 32 * 2**20  # over all partitions
MOST_EMPTY_READS = 100  # since an open transaction can hide the end

log = logging.getLogger(__name__)


def latest(topics: Topics, topic: str, group: str) -> list[Batch]:
    """One batch for each partition."""
    partitions = range(len(topics.describe(topic).partitions))
    lows, ends = (mark(topics.admin, topic, partitions) for mark in (offsets.beginnings, offsets.ends))
    sample, empty_reads = [Batch(partition, [], ends[partition]) for partition in partitions], 0
    room = {partition: MOST_BYTES // len(ends) for partition, end in ends.items() if end > lows[partition]}
    with closing(topics.cluster.consumer(group)) as consumer:
        consumer.assign([TopicPartition(topic, p, max(lows[p], ends[p] - RECORDS)) for p in room])
        fetcher = Fetcher(consumer)
        while room and empty_reads < MOST_EMPTY_READS:
            batches = [batch for batch in fetcher.fetch() if batch.partition in room]
            empty_reads += not batches
            for batch in batches:
                if (partition := batch.partition) not in room:
                    continue
                for message in batch.split(ends[partition])[0].messages:
                    if room[partition] > 0:
                        sample[partition].messages.append(message)
                        room[partition] -= len(message) + len(message.key() or b"")
                if room[partition] <= 0 or batch.next_offset >= ends[partition]:
                    del room[partition]
                    consumer.pause([TopicPartition(topic, partition)])
    return sample


def check_against_topic(topics: Topics, job: Job, translate: Translate) -> None:
    """Raises BadSetting if the settings fit no partition. Only for new models: no later record may stop a group."""
    sample = latest(topics, job.topic, job.group)
    try:
        check_settings(job.settings, (translate(batch.records) for batch in sample))
    except Failure:
        raise
    except Exception:  # the pipeline will set aside the record that causes this
        log.exception("The settings could not be checked against the topic.")
