"""isowatch run"""

import logging

from stream.cli.signals import stop_on_signals
from stream.errors import BadSetting
from stream.kafka.cluster import Cluster
from stream.kafka.job import Job
from stream.kafka.topics import Topics
from stream.kafka.worker import Worker
from stream.observe import terminal
from stream.observe.monitor import Monitor
from stream.observe.server import serving
from stream.settings import Settings

log = logging.getLogger(__name__)


def main(
    brokers: str,
    topic: str,
    kafka: dict[str, str],
    settings: Settings,
    group: str | None,
    alerts_topic: str | None,
    dead_topic: str | None,
    start: str,
    exit_at_end: bool,
    listen: tuple[str, int],
) -> None:
    stop = stop_on_signals()
    group = group or f"isowatch.{topic}"
    outputs = alerts_topic or f"{topic}.alerts", dead_topic or f"{group}.dead"
    if topic in outputs:
        raise BadSetting(f"{topic!r} is both read and written. Give --alerts-topic and --dead-topic other names.")
    cluster, monitor = Cluster(brokers, kafka), Monitor()
    with serving(*listen, monitor) as address:
        topics = Topics(cluster)
        job = Job(topic, topics.partitions(topic), group, *outputs, settings, start == "beginning", exit_at_end)
        for output in outputs:
            topics.ensure(output)
        log.info(
            "Watching %s as group %s. Alerts go to %s, metrics are at %s/metrics", topic, group, outputs[0], address
        )
        Worker(cluster, job, monitor).run(stop)
    terminal.summarise(monitor)
