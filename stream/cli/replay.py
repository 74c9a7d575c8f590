"""isowatch replay"""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from stream.alerts.tracker import Origin
from stream.cli import sources
from stream.cli.scores import ScoreWriter
from stream.config.settings import Settings
from stream.errors import BadSetting, Failure
from stream.evaluation import summary
from stream.evaluation.labels import blind_to
from stream.evaluation.review import Review
from stream.pipeline.notices import missing_inputs
from stream.pipeline.pipeline import Pipeline
from stream.reference import new_pipeline
from stream.telemetry import terminal
from stream.telemetry.monitor import Monitor
from stream.web.report import Report


def main(
    settings: Settings,
    alerts: Path | None,
    scores: Path | None,
    flagged: Path | None,
    report: Path | None,
    label: str | None,
    top: int,
    **source: Any,
) -> None:
    outputs = alerts, scores, flagged, report
    _check_distinct([source["file"], settings.reference], outputs)
    settings = blind_to(label, settings) if label else settings
    monitor, review, reporter = Monitor(), Review(settings, label, top), Report() if report else None
    pipelines: dict[Origin, Pipeline] = {}
    with ExitStack() as stack:
        batches = sources.batches(settings, stack.enter_context(terminal.progress("Replaying")), **source)
        alert_file, score_file, flagged_file, report_file = (
            stack.enter_context(_create(path)) if path else None for path in outputs
        )
        score_writer = score_file and ScoreWriter(score_file, settings)
        for origin, records in batches:
            if origin not in pipelines:
                pipelines[origin] = new_pipeline(settings, origin)
            outcome = pipelines[origin].process(records, flag=bool(flagged))
            monitor.processed(outcome)
            monitor.published(outcome.alerts)
            review.add(origin, records, outcome)
            if reporter:
                reporter.add(pipelines[origin], outcome)
            if score_writer:
                score_writer.write(origin.partition, outcome.scored)
            if flagged_file:
                _write(flagged_file, outcome.flagged)
            if alert_file:
                _write(alert_file, outcome.alerts)
            else:
                for alert in outcome.alerts:
                    terminal.show(alert)

        _conclude(pipelines, settings, monitor)
        accuracy = review.accuracy()
        for line in summary.accuracy_lines(accuracy, top) if accuracy else summary.top_lines(review.top):
            terminal.say(line)
        if reporter and report_file:
            report_file.write(reporter.html(monitor, review.top, accuracy))
            terminal.say(f"Report:    {report}")


def _check_distinct(inputs: Iterable[str | None], outputs: Iterable[Path | None]) -> None:
    written = [path.resolve() for path in outputs if path]
    if len(set(written)) < len(written) or any(Path(path).resolve() in written for path in inputs if path):
        raise BadSetting(
            "FILE, --alerts, --scores, --flagged and --report must be different files, or one would be overwritten."
        )


def _conclude(pipelines: dict[Origin, Pipeline], settings: Settings, monitor: Monitor) -> None:
    for origin, pipeline in pipelines.items():
        pipeline.schema.settle(settings)
        pipeline.schema.check(settings)
        monitor.show(origin.partition, pipeline, lag=0, learning=False)
    left_open = (
        sum(pipeline.windows.count_open(span) for pipeline in pipelines.values()) if (span := settings.span) else 0
    )
    terminal.summarise(monitor, left_open)
    if monitor.totals.rejects and not monitor.totals.events:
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
