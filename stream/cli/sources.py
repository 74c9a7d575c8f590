"""The records of a file or of a topic's history, for the commands that take either."""

import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event

from stream import secrets
from stream.alerts.tracker import Origin
from stream.cli.signals import stop_on_signals
from stream.config.settings import MESSAGE_KEY, Settings
from stream.errors import BadSetting, Failure
from stream.formats.files import read_records
from stream.formats.records import Records
from stream.formats.registry import RegistryOutage, Translator

GROUP = "replay"
LONGEST_OUTAGE = 120.0  # seconds of the registry's; somebody is waiting for these commands to end

Batches = Iterator[tuple[Origin, Records]]
Progress = Callable[[float], None]

log = logging.getLogger(__name__)


def batches(
    settings: Settings,
    progress: Progress,
    *,
    file: str | None,
    brokers: str | None,
    topic: str | None,
    kafka: dict[str, str],
    registry: dict[str, str],
    memory_limit: int | None = None,
) -> Batches:
    if file:
        return _from_file(file, settings, progress)
    if brokers and topic:
        return _from_topic(
            brokers,
            topic,
            kafka,
            memory_limit,
            Translator(secrets.resolved(registry), keys=settings.key == MESSAGE_KEY, topic=topic),
            progress,
        )
    raise BadSetting("Name a FILE, or give both --brokers and --topic.")


def _from_file(file: str, settings: Settings, progress: Progress) -> Batches:
    for records in read_records(file, exact=[*settings.key_fields, *settings.keep], progress=progress):
        yield Origin(Path(file).name, GROUP), records


def _from_topic(
    brokers: str, topic: str, kafka: dict[str, str], memory_limit: int | None, translate: Translator, progress: Progress
) -> Batches:
    # A file needs no Kafka client, which is slow to load.
    from stream.kafka.cluster import Cluster
    from stream.kafka.reader import Reader
    from stream.kafka.topics import Topics

    cluster, stop = Cluster(brokers, kafka, memory_limit), stop_on_signals()
    partitions = Topics(cluster).partitions(topic)
    reader = Reader(cluster, topic, partitions, from_beginning=True)
    for batch in reader.batches(stop, exit_at_end=True):
        yield Origin(topic, GROUP, batch.partition, partitions), _translated(batch.records, translate, stop)
        progress(reader.progress)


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
