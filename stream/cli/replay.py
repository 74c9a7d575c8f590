"""isowatch replay"""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from stream.alerts.tracker import Origin
from stream.cli import sources
from stream.cli.locator import Locator
from stream.cli.ordering import KeyOrder
from stream.cli.outputs import replacing
from stream.cli.scores import ScoreWriter
from stream.config.settings import Settings
from stream.errors import BadSetting, Failure
from stream.evaluation import summary
from stream.evaluation.labels import blind_to
from stream.evaluation.review import Review
from stream.formats.known import METRIC_FORMATS
from stream.pipeline import checks, eviction
from stream.pipeline.fields.names import without_envelope
from stream.pipeline.pipeline import Pipeline
from stream.pipeline.result import BatchResult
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
    memory_limit: int | None,
    **source: Any,
) -> None:
    outputs = alerts, scores, flagged, report
    _check_distinct([source["file"], settings.reference], outputs)
    settings = blind_to(label, settings) if label else settings
    monitor, review, reporter = Monitor(), Review(settings, label, top), Report() if report else None
    pipelines: dict[Origin, Pipeline] = {}
    order, locator = KeyOrder(), Locator()
    with ExitStack() as stack:
        batches = sources.batches(
            settings,
            stack.enter_context(terminal.progress("Replaying")),
            memory_limit=memory_limit,
            locator=locator,
            **source,
        )
        alert_file, score_file, flagged_file, report_file = (
            stack.enter_context(replacing(path)) if path else None for path in outputs
        )
        score_writer = stack.enter_context(closing(ScoreWriter(score_file, settings, locator))) if score_file else None
        for origin, records in batches:
            if origin not in pipelines:
                pipelines[origin] = new_pipeline(settings, origin)
                if memory_limit:
                    pipelines[origin].memory = eviction.memory_share(memory_limit, origin.partitions)
            pipeline = pipelines[origin]
            # One batch can close any number of windows, so those come in pieces.
            flag = bool(flagged)
            results = pipeline.stream(records, flag) if settings.window else [pipeline.process(records, flag)]
            for piece, result in enumerate(results):
                if source["file"]:
                    _check_file(pipeline, order, result)
                result.alerts = list(map(locator.traced, result.alerts))
                monitor.processed(result)
                monitor.published(result.alerts)
                review.add(origin, records if piece == 0 else records[:0], result)
                if reporter:
                    reporter.add(pipeline, result)
                if score_writer:
                    score_writer.write(
                        origin.partition, result.scored, metrics=pipeline.schema.format in METRIC_FORMATS
                    )
                if flagged_file:
                    _write(flagged_file, map(locator.traced, result.flagged))
                if alert_file:
                    _write(alert_file, result.alerts)
                else:
                    for alert in result.alerts:
                        terminal.show(alert)

        order.check(source["file"])
        _conclude(pipelines, settings, monitor)
        for entry in review.top.entries:
            entry.partition, entry.offset = locator.one(entry.partition, entry.offset)
        accuracy = review.accuracy()
        for line in summary.accuracy_lines(accuracy, top) if accuracy else summary.top_lines(review.top):
            terminal.say(line)
        if reporter and report_file:
            report_file.write(reporter.html(monitor, review.top, accuracy))
            terminal.say(f"Report:    {report}")


def _check_file(pipeline: Pipeline, order: KeyOrder, result: BatchResult) -> None:
    """Stop at once on a file that is being misread."""
    if pipeline.schema.doubt or pipeline.events - result.events < checks.ENOUGH <= pipeline.events:
        checks.check_start(pipeline.schema, pipeline.settings)
    for keys, (_, times) in zip(result.keys, result.times, strict=True):
        order.add(keys, times)


def _check_distinct(inputs: Iterable[str | None], outputs: Iterable[Path | None]) -> None:
    written = [path.resolve() for path in outputs if path]
    if len(set(written)) < len(written) or any(Path(path).resolve() in written for path in inputs if path):
        raise BadSetting(
            "FILE, --alerts, --scores, --flagged and --report must be different files, or one would be overwritten."
        )


def _conclude(pipelines: dict[Origin, Pipeline], settings: Settings, monitor: Monitor) -> None:
    for origin, pipeline in pipelines.items():
        pipeline.schema.settle(without_envelope(settings, pipeline.schema.format))
        monitor.show(origin.partition, pipeline, lag=0, learning=False)
    checks.check_schemas((pipeline.schema for pipeline in pipelines.values()), settings)
    left_open = (
        sum(pipeline.windows.count_open(span) for pipeline in pipelines.values()) if (span := settings.span) else 0
    )
    terminal.summarise(monitor, left_open)
    if monitor.totals.rejects and not monitor.totals.events:
        raise Failure(
            "No record could be read. They must be JSON objects, rows of a table, or in one of the --format formats."
        )
    complaints = [checks.missing_inputs(pipeline.schema, settings) for pipeline in pipelines.values()]
    if complaints and all(complaints):
        raise BadSetting(complaints[0])


def _write(file: BinaryIO, messages: Iterable[msgspec.Struct]) -> None:
    file.write(msgspec.json.Encoder().encode_lines(messages))
