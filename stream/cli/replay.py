"""isowatch replay"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import msgspec

from stream.cli.scores import ScoreWriter
from stream.cli.signals import stop_on_signals
from stream.errors import BadSetting, Failure
from stream.events.records import Records
from stream.files import read_events
from stream.kafka.cluster import Cluster
from stream.kafka.reader import Reader
from stream.kafka.topics import Topics
from stream.observe import terminal
from stream.observe.monitor import Monitor
from stream.pipeline.ledger import Origin
from stream.pipeline.pipeline import Pipeline
from stream.settings import Settings

GROUP = "replay"
Batches = Iterator[tuple[Origin, Records]]


def main(
    file: str | None,
    settings: Settings,
    alerts: Path | None,
    scores: Path | None,
    brokers: str | None,
    topic: str | None,
    kafka: dict[str, str],
) -> None:
    paths = [Path(path).resolve() for path in (file, alerts, scores) if path]
    if len(set(paths)) < len(paths):
        raise BadSetting("FILE, --alerts and --scores must be different files, or one would be overwritten.")
    monitor = Monitor()
    pipelines: dict[Origin, Pipeline] = {}
    with ExitStack() as stack:
        progress = stack.enter_context(terminal.progress("Replaying"))
        if file:
            batches = _from_file(file, settings, progress)
        elif brokers and topic:
            batches = _from_topic(Cluster(brokers, kafka), topic, progress)
        else:
            raise BadSetting("Name a FILE to replay, or give both --brokers and --topic.")
        alert_file = alerts and stack.enter_context(_create(alerts))
        score_writer = scores and ScoreWriter(stack.enter_context(_create(scores)))

        for origin, records in batches:
            if origin not in pipelines:
                pipelines[origin] = Pipeline.new(settings, origin)
            outcome = pipelines[origin].process(records)
            monitor.processed(outcome)
            monitor.published(outcome.alerts)
            if score_writer:
                score_writer.write(origin.partition, outcome.scored)
            for alert in outcome.alerts:
                if alert_file:
                    alert_file.write(msgspec.json.encode(alert) + b"\n")
                else:
                    terminal.show(alert)
    for origin, pipeline in pipelines.items():
        pipeline.schema.check(settings)
        monitor.show(origin.partition, pipeline, lag=0, learning=False)
    terminal.summarise(monitor)
    if monitor.rejects and not monitor.events:
        raise Failure("No record could be read. Events must be JSON objects, or rows of a CSV or Parquet file.")


def _from_file(file: str, settings: Settings, progress: Callable[[float], None]) -> Batches:
    origin, offset = Origin(Path(file).name, GROUP), 0
    for values in read_events(file, exact=[*filter(None, [settings.key]), *settings.keep], progress=progress):
        yield origin, Records.from_file(values, offset)
        offset += len(values)


def _from_topic(cluster: Cluster, topic: str, progress: Callable[[float], None]) -> Batches:
    partitions = Topics(cluster).partitions(topic)
    reader = Reader(cluster, topic, partitions, from_beginning=True)
    for batch in reader.batches(stop_on_signals(), exit_at_end=True):
        yield Origin(topic, GROUP, batch.partition, partitions), batch.records
        progress(reader.progress)


def _create(path: Path) -> BinaryIO:
    try:
        return path.open("wb")
    except OSError as error:
        raise Failure(f"Cannot write {path}: {error.strerror}.") from None
