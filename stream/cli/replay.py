"""isowatch replay"""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from stream.cli import sources
from stream.cli.scores import ScoreWriter
from stream.errors import BadSetting, Failure
from stream.observe import terminal
from stream.observe.monitor import Monitor
from stream.pipeline.ledger import Origin
from stream.pipeline.notices import missing_inputs
from stream.pipeline.pipeline import Pipeline
from stream.reference import new_pipeline
from stream.settings import Settings


def main(settings: Settings, alerts: Path | None, scores: Path | None, flagged: Path | None, **source: Any) -> None:
    paths = [Path(path).resolve() for path in (source["file"], alerts, scores, flagged) if path]
    outputs = paths[bool(source["file"]) :]
    if len(set(paths)) < len(paths) or (settings.reference and Path(settings.reference).resolve() in outputs):
        raise BadSetting("FILE, --alerts, --scores and --flagged must be different files, or one would be overwritten.")
    monitor = Monitor()
    pipelines: dict[Origin, Pipeline] = {}
    with ExitStack() as stack:
        batches = sources.batches(settings, stack.enter_context(terminal.progress("Replaying")), **source)
        alert_file, score_file, flagged_file = (
            stack.enter_context(_create(path)) if path else None for path in (alerts, scores, flagged)
        )
        score_writer = score_file and ScoreWriter(score_file, settings)
        for origin, records in batches:
            if origin not in pipelines:
                pipelines[origin] = new_pipeline(settings, origin)
            outcome = pipelines[origin].process(records, flag=bool(flagged))
            monitor.processed(outcome)
            monitor.published(outcome.alerts)
            if score_writer:
                score_writer.write(origin.partition, outcome.scored)
            if flagged_file:
                _write(flagged_file, outcome.flagged)
            if alert_file:
                _write(alert_file, outcome.alerts)
            else:
                for alert in outcome.alerts:
                    terminal.show(alert)

    for origin, pipeline in pipelines.items():
        pipeline.schema.settle(settings)
        pipeline.schema.check(settings)
        monitor.show(origin.partition, pipeline, lag=0, learning=False)
    left_open = (
        sum(pipeline.windows.count_open(span) for pipeline in pipelines.values()) if (span := settings.span) else 0
    )
    terminal.summarise(monitor, left_open)
    if monitor.rejects and not monitor.events:
        raise Failure("No record could be read. Events must be JSON objects, or rows of a CSV or Parquet file.")
    complaints = [missing_inputs(pipeline.schema, settings) for pipeline in pipelines.values()]
    if complaints and all(complaints):
        raise BadSetting(complaints[0])


def _write(file: BinaryIO, messages: Iterable[msgspec.Struct]) -> None:
    file.write(msgspec.json.Encoder().encode_lines(messages))


def _create(path: Path) -> BinaryIO:
    try:
        return path.open("wb")
    except OSError as error:
        raise Failure(f"Cannot write {path}: {error.strerror}.") from None
