"""Whether a topic is partitioned by the key, judged from its latest records."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Mapping
from operator import attrgetter

from stream.config.settings import MESSAGE_KEY
from stream.formats.known import DEBEZIUM, JSON
from stream.kafka.job import Job
from stream.kafka.repartition.inspector import Inspected, Inspector
from stream.kafka.sample import latest
from stream.kafka.state.metadata import Route
from stream.kafka.topics import Topics

CONVINCING = 100  # records that fell where their key had been seen before

log = logging.getLogger(__name__)


def choose_route(topics: Topics, job: Job, inspector: Inspector, partitions: int, wait: Callable[[], None]) -> Route:
    """`wait` is called while the topic has nothing to judge by."""
    if job.repartition == "never" or (partitions == 1 and job.repartition == "auto"):
        return Route.DIRECT
    if job.settings.key and job.repartition == "always":
        return Route.BY_KEY
    if job.settings.key == MESSAGE_KEY:
        return Route.DIRECT
    # With no key, only the series of a metric format must each be in one partition.
    keyless = Route.TO_ONE if job.settings.window else Route.DIRECT
    if not job.settings.key and job.settings.format in (JSON, DEBEZIUM):
        return keyless
    sample = _sample(topics, job, inspector)
    if not any(sample.values()):
        log.info("Waiting for events, to see whether %s is partitioned by the key.", job.topic)
    while not any(sample.values()) and (job.settings.key or not job.exit_at_end):
        wait()
        sample = _sample(topics, job, inspector)
    if not job.settings.key and not inspector.format:
        return keyless
    return Route.DIRECT if job.repartition == "auto" and is_partitioned(sample) else Route.BY_KEY


def is_partitioned(sample: Mapping[int, list[Inspected]]) -> bool:
    """In doubt it is not: repartitioning needlessly costs only speed."""
    keyed = sample.values()
    homes = Counter(
        key for records in keyed for key in {key for record in records for key in record.keys or [record.key]}
    )
    if any(count > 1 for count in homes.values()):
        return False
    everything = [record for records in keyed for record in records]
    if all(record.message.key() == record.key.encode() and not record.keys for record in everything):
        return True
    # Records without a message key stick to one partition for a while, which proves nothing.
    deliberate = sum(map(bool, keyed)) > 1 or all(record.message.key() for record in everything)
    return deliberate and sum(len(set(record.keys)) or 1 for record in everything) - len(homes) >= CONVINCING


def _sample(topics: Topics, job: Job, inspector: Inspector) -> dict[int, list[Inspected]]:
    """Of the records that have a key or, if none is set, can be read."""
    batches = latest(topics, job.topic, job.group)
    usable = attrgetter("key") if job.settings.key else lambda record: record.time > -math.inf
    return {batch.partition: list(filter(usable, inspector.inspect(batch))) for batch in batches}
