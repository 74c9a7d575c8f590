"""Whether a topic is partitioned by the key, judged from its latest records."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping

from stream.config.settings import MESSAGE_KEY
from stream.kafka.job import Job
from stream.kafka.repartition.inspector import Inspected, Inspector
from stream.kafka.sample import latest
from stream.kafka.state.metadata import Route
from stream.kafka.topics import Topics

CONVINCING = 100  # records that fell where their key had been seen before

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
    if not any((sample := _sample(topics, job, inspector)).values()):
        log.info("Waiting for events, to see whether %s is partitioned by the key.", job.topic)
    while not any(sample.values()):
        wait()
        sample = _sample(topics, job, inspector)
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


def _sample(topics: Topics, job: Job, inspector: Inspector) -> dict[int, list[Inspected]]:
    """Of the events that have a key."""
    batches = latest(topics, job.topic, job.group)
    return {batch.partition: [record for record in inspector.inspect(batch) if record.key] for batch in batches}
