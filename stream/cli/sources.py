"""The records of a file or of a topic's history, for the commands that take either."""

from collections.abc import Callable, Iterator
from pathlib import Path

from stream import secrets
from stream.alerts.tracker import Origin
from stream.cli.locator import Locator
from stream.config.settings import MESSAGE_KEY, Settings
from stream.errors import BadSetting
from stream.formats.files import read_records
from stream.formats.records import Records
from stream.formats.registry import Translator

GROUP = "replay"

Batches = Iterator[tuple[Origin, Records]]
Progress = Callable[[float], None]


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
    locator: Locator | None = None,
) -> Batches:
    """With a `locator`, a topic that `run` would repartition is read as one partition, in order of time."""
    if file:
        return _from_file(file, settings, progress)
    if not (brokers and topic):
        raise BadSetting("Name a FILE, or give both --brokers and --topic.")
    from stream.cli.topic_source import from_topic  # a file needs no Kafka client, which is slow to load
    from stream.kafka.cluster import Cluster

    translator = Translator(secrets.resolved(registry), keys=settings.key == MESSAGE_KEY, topic=topic)
    return from_topic(
        Cluster(brokers, kafka, memory_limit), Origin(topic, GROUP), settings, translator, progress, locator
    )


def _from_file(file: str, settings: Settings, progress: Progress) -> Batches:
    for records in read_records(file, exact=[*settings.key_fields, *settings.keep], progress=progress):
        yield Origin(Path(file).name, GROUP), records
