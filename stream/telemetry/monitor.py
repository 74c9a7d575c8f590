"""Passes what a worker or a replay does to the totals, the health check and the log."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Floats
from stream.alerts.message import Alert
from stream.pipeline.pipeline import Pipeline
from stream.pipeline.result import BatchResult
from stream.telemetry.health import Health
from stream.telemetry.logs import LogOnce
from stream.telemetry.recorder import Recorder
from stream.telemetry.totals import Totals


@dataclass
class PartitionState:
    lag: int
    learning: bool
    scoring: bool
    threshold: float
    keys: int
    open_incidents: int
    budget: float  # pages a second


@dataclass
class Monitor:
    totals: Totals = field(default_factory=Totals)
    health: Health = field(default_factory=Health)
    partitions: dict[int, PartitionState] = field(default_factory=dict)
    recorder: Recorder = field(default_factory=Recorder)  # for the status page
    log_once: LogOnce = field(default_factory=LogOnce)

    def restored(self, partition: int, skipped: int) -> None:
        self.health.restoring.discard(partition)
        self.totals.restores += 1
        self.totals.skipped += skipped

    def release(self, partition: int) -> None:
        self.partitions.pop(partition, None)
        self.health.release(partition)
        self.recorder.release(partition)

    def learned(self, partition: int, result: BatchResult) -> None:
        """From history, or from a replay up to the checkpoint."""
        self.totals.history += result.events
        self._log(result)
        with self._optional():
            self.recorder.remember(partition, result)

    def resumed(self, partition: int, firing: list[Alert]) -> None:
        with self._optional():
            self.recorder.resume(partition, firing)

    def processed(self, result: BatchResult) -> None:
        self.totals.add_result(result)
        self._log(result)

    def watched(self, partition: int, pipeline: Pipeline, result: BatchResult, alerts: list[Alert]) -> None:
        """A worker's live result, with its alerts as they are published."""
        self.processed(result)
        health, in_time = self.health, result.events - result.filtered - result.late
        if pipeline.settings.window:
            scored = 0 if np.isnan(pipeline.now) else in_time
        else:
            scored = sum(len(each) for each in result.scored if each.detail and _any_value(each.detail.rows.values))
        counts = {"events": result.events, "filtered": result.filtered, "late": result.late, "scored": scored}
        health.traffic.add(health.clock(), rejected=len(result.rejects), **counts)
        if result.events or result.rejects:
            health.follow_clock(partition, pipeline.now, pipeline.clock.step, result.events)
        with self._optional():
            self.recorder.record(partition, result, alerts)

    def published(self, alerts: list[Alert]) -> None:
        self.totals.add_alerts(alerts)

    def show(self, partition: int, pipeline: Pipeline, *, lag: int, learning: bool) -> None:
        threshold = pipeline.model.threshold.level
        keys, incidents = len(pipeline.keys), len(pipeline.tracker.open)
        budget = (pipeline.settings.budget or 0) / pipeline.tracker.origin.partitions
        scoring = threshold < np.inf
        self.partitions[partition] = PartitionState(lag, learning, scoring, threshold, keys, incidents, budget)
        (self.health.catching_up.add if learning else self.health.catching_up.discard)(partition)

    @contextmanager
    def _optional(self) -> Iterator[None]:
        """No alert may be lost to a fault in what only the status page shows."""
        try:
            yield
        except Exception:
            self.log_once(logging.ERROR, f"The status page misses some rows.\n{traceback.format_exc()}")

    def _log(self, result: BatchResult) -> None:
        for level, messages in ((logging.INFO, result.notes), (logging.WARNING, result.warnings)):
            for message in messages:
                self.log_once(level, message)


def _any_value(values: Floats) -> bool:
    """The last row nearly always has one, which saves looking at the rest."""
    return not (np.isnan(values[-1:]).all() and np.isnan(values).all())
