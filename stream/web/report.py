"""The report of a replay: one file that opens offline."""

from stream.evaluation.accuracy import Accuracy
from stream.evaluation.top import Top
from stream.pipeline.pipeline import Pipeline
from stream.pipeline.result import BatchResult
from stream.telemetry.monitor import Monitor
from stream.telemetry.recorder import Recorder, by_score
from stream.telemetry.timeline import Timeline
from stream.web.survey import SAMPLE, Survey


class Report:
    def __init__(self) -> None:
        self.recorder, self.survey = Recorder(by_score, Timeline()), Survey()

    def add(self, pipeline: Pipeline, result: BatchResult) -> None:
        partition = pipeline.tracker.origin.partition
        if partition not in self.recorder.tapes:
            self.recorder.attach(partition, pipeline)
        self.recorder.record(partition, result, result.alerts)
        self.survey.add(result)

    def html(self, monitor: Monitor, top: Top, accuracy: Accuracy | None) -> bytes:
        from stream.web import rendering, status  # slow to load, and most replays make no report

        pipelines = {number: tape.pipeline for number, tape in sorted(self.recorder.tapes.items())}
        return rendering.render(
            "report.html",
            policy=rendering.policy(live=False),
            plotly=rendering.PLOTLY,
            source=next((pipeline.tracker.origin.topic for pipeline in pipelines.values()), "No events"),
            monitor=monitor,
            pages=monitor.totals.alerts["firing", "warning"] + monitor.totals.alerts["firing", "critical"],
            roles=status.field_roles(pipelines),
            timeline=self.recorder.timeline.points,
            incidents=self.recorder.ranked,
            survey=self.survey,
            sample=SAMPLE,
            top=top,
            accuracy=accuracy,
        )
