"""isowatch run"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any, TypeVar

import msgspec
from confluent_kafka import KafkaException

from stream import secrets
from stream.alerts.message import Alert
from stream.cli.signals import alongside, stop_on_signals
from stream.config.settings import MESSAGE_KEY
from stream.formats.registry import RegistryOutage, Translator
from stream.kafka.bootstrap import Bootstrap
from stream.kafka.cluster import Cluster
from stream.kafka.feed import Feed, Translate
from stream.kafka.job import Job
from stream.kafka.member import Member, StaticAssignment
from stream.kafka.publisher import AtLeastOnce, Publisher, Result, Transactional, Write
from stream.kafka.repartition.feed import RoutedFeed
from stream.kafka.repartition.inspector import Inspector
from stream.kafka.repartition.router import Router
from stream.kafka.repartition.sample import choose_route
from stream.kafka.sample import check_against_topic
from stream.kafka.state.metadata import GroupMetadata, Route
from stream.kafka.state.store import KafkaStore, MemoryStore
from stream.kafka.topics import Topics
from stream.kafka.worker import Worker
from stream.reference import taught
from stream.telemetry import terminal
from stream.telemetry.health import MANY_RECORDS
from stream.telemetry.monitor import Monitor
from stream.web.server import serving

Value = TypeVar("Value")

log = logging.getLogger(__name__)


class _Stopped(Exception):
    """By a signal, before the worker had started."""


def main(
    brokers: str, kafka: dict[str, str], registry: dict[str, str], listen: tuple[str, int], dry_run: bool, **flags: Any
) -> None:
    stop, job = stop_on_signals(), Job.from_flags(**flags)
    if job.settings.reference:
        taught(job.settings)  # now, and not while the group waits for this member
    cluster, monitor = Cluster(brokers, kafka, job.memory_limit), Monitor()
    translate = Translator(secrets.resolved(registry), keys=job.settings.key == MESSAGE_KEY, topic=job.topic)
    with serving(*listen, monitor) as address, suppress(_Stopped):
        log.info("Watching %s as group %s. The status page is at %s", job.topic, job.group, address)
        (_dry_run if dry_run else _work)(Topics(cluster), job, translate, monitor, stop)
    terminal.summarise(monitor)


def _work(topics: Topics, job: Job, translate: Translate, monitor: Monitor, stop: Event) -> None:
    cluster, health, sampled = topics.cluster, monitor.health, 0

    def wait_for_events() -> None:
        """For a sample from which to choose the route. On an empty topic, that is no fault."""
        nonlocal sampled
        health.joined = True
        if not health.unusable and sampled >= MANY_RECORDS:
            health.unusable = f"{job.topic} has records, but none can be read or has the key. Check --key and --format."
            log.warning("%s", health.unusable)
        _pause(monitor, stop, outage=None)
        sampled = topics.count_records(job.topic)  # the next sample is taken from at least so many

    def start() -> tuple[Bootstrap, GroupMetadata]:
        route = partial(choose_route, topics, job, Inspector(job.settings, translate), wait=wait_for_events)
        bootstrap = Bootstrap(topics, job, route, partial(check_against_topic, topics, job, translate))
        return bootstrap, bootstrap.metadata()

    publisher = _publisher(cluster, job)  # early, since it takes a while to get ready
    bootstrap, metadata = _retrying(start, cluster, monitor, stop)
    health.joined, health.unusable, routed = False, None, metadata.route is not Route.DIRECT
    outputs = [*job.outputs, job.state_topic, *([job.repartition_topic] if routed else [])]
    feed = (RoutedFeed if routed else Feed)(cluster, job, metadata, translate, bootstrap.count_partitions, outputs)
    store = KafkaStore(cluster, job.group, feed.topic, job.state_topic, metadata.state_partitions)
    worker = Worker(feed, store, publisher, partial(Member, cluster, job.group, feed.topic), monitor)
    log.info("Alerts go to %s.", job.alerts_topic)
    if routed:
        log.info("Events are repartitioned %s, through %s.", metadata.route, feed.topic)
        alongside([partial(Router(feed, _publisher(cluster, job), monitor).run, stop)], worker.run, stop)
    else:
        worker.run(stop)


def _dry_run(topics: Topics, job: Job, translate: Translate, monitor: Monitor, stop: Event) -> None:
    bootstrap = Bootstrap(topics, job, lambda _: Route.DIRECT, partial(check_against_topic, topics, job, translate))
    metadata = _retrying(bootstrap.draft, topics.cluster, monitor, stop)
    if job.needs_grouping and metadata.partitions > 1:
        log.warning("A dry run cannot repartition. Its alerts are those of `run` only if `run` need not either.")
    feed = Feed(topics.cluster, job, metadata, translate, bootstrap.count_partitions)
    join = partial(StaticAssignment, lambda: feed.input_partitions)
    Worker(feed, MemoryStore(), _Printer(job), join, monitor).run(stop)


def _publisher(cluster: Cluster, job: Job) -> Publisher:
    return Transactional(cluster, job.group) if job.exactly_once else AtLeastOnce(cluster)


def _retrying(step: Callable[[], Value], cluster: Cluster, monitor: Monitor, stop: Event) -> Value:
    while True:
        try:
            return step()
        except KafkaException as error:
            cluster.tolerate(error)
            outage = f"Waiting for Kafka: {cluster.explain(error)}."
        except RegistryOutage as error:
            outage = str(error)
        log.warning("%s", outage)
        _pause(monitor, stop, outage=outage)


def _pause(monitor: Monitor, stop: Event, *, outage: str | None) -> None:
    monitor.health.beat(outage)
    if stop.wait(1):
        raise _Stopped


@dataclass
class _Printer:
    job: Job
    failure: str = ""

    def commit(self, output: Sequence[Write], *_: Any, **__: Any) -> Result:
        for write in output:
            if write.topic == self.job.alerts_topic:
                terminal.show(msgspec.json.decode(write.value or b"", type=Alert))
        return Result.COMMITTED
