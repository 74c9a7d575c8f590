"""The records of a topic's history."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from threading import Event

from stream.alerts.tracker import Origin
from stream.cli.locator import Locator
from stream.cli.signals import stop_on_signals
from stream.config.settings import Settings
from stream.errors import Failure
from stream.formats.records import Records
from stream.formats.registry import RegistryOutage, Translator
from stream.kafka.batches import Batch
from stream.kafka.cluster import Cluster
from stream.kafka.job import Job
from stream.kafka.reader import Reader
from stream.kafka.repartition.history import merged
from stream.kafka.repartition.inspector import Inspector
from stream.kafka.repartition.sample import choose_route
from stream.kafka.state.metadata import Route
from stream.kafka.topics import Topics

LONGEST_OUTAGE = 120.0  # seconds of the registry's; somebody is waiting for these commands to end

log = logging.getLogger(__name__)


class _NoSample(Exception):
    pass


def from_topic(
    cluster: Cluster,
    origin: Origin,
    settings: Settings,
    translator: Translator,
    progress: Callable[[float], None],
    locator: Locator | None,
) -> Iterator[tuple[Origin, Records]]:
    topics, stop = Topics(cluster), stop_on_signals()
    partitions, translate = topics.partitions(origin.topic), partial(_translated, translate=translator, stop=stop)
    is_scattered = locator and _is_scattered(topics, origin.topic, settings, Inspector(settings, translate), partitions)
    reader = Reader(cluster, origin.topic, partitions, from_beginning=True)
    if locator and is_scattered:
        log.info("The partitions of %s are merged in order of time, as `run` would repartition them.", origin.topic)
        for messages in merged(reader, origin.topic, Inspector(settings, translate), stop):
            yield origin, translate(replace(Batch(0, messages, 0).records, offsets=locator.add(messages)))
            progress(reader.progress)
        return
    for batch in reader.batches(stop, exit_at_end=True):
        yield replace(origin, partition=batch.partition, partitions=partitions), translate(batch.records)
        progress(reader.progress)


def _is_scattered(topics: Topics, topic: str, settings: Settings, inspector: Inspector, partitions: int) -> bool:
    def give_up() -> None:
        raise _NoSample

    try:
        job = Job(topic, "isowatch.reader", settings, alerts_topic="", dead_topic="")
        return choose_route(topics, job, inspector, partitions, give_up) is not Route.DIRECT
    except _NoSample:
        return False


def _translated(records: Records, translate: Translator, stop: Event) -> Records:
    deadline, pause = time.monotonic() + LONGEST_OUTAGE, 0.25
    while True:
        try:
            return translate(records)
        except RegistryOutage as outage:
            pause = min(2 * pause, 10)
            log.warning("%s Trying again in %g s.", outage, pause)
            if stop.wait(pause) or time.monotonic() > deadline:
                raise Failure(f"{outage} Check --schema-registry, and try again.") from None
