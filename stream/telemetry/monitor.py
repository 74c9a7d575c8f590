"""Running totals and current state, for the metrics, the health checks and the closing summary."""

import logging
import time
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from stream.alerts.message import Alert
from stream.pipeline.pipeline import Pipeline
from stream.pipeline.result import BatchResult
from stream.web.recorder import Recorder

SCORE_BOUNDS = (1, 2, 3, 4, 6, 8, 12, 16)
SECONDS_BOUNDS = (0.005, 0.025, 0.1, 0.25, 1, 5, 30, 300)
STALLED_SECONDS = 300.0  # without a turn of the loop; Kafka has evicted the worker by then

log = logging.getLogger(__name__)


class Histogram:
    """Takes a whole batch at once, which the Prometheus client's own cannot."""

    def __init__(self, bounds: tuple[float, ...]) -> None:
        self.bounds, self.counts, self.sum = bounds, np.zeros(len(bounds) + 1, np.int64), 0.0

    def observe(self, values: ArrayLike) -> None:
        numbers = np.atleast_1d(values)
        self.counts += np.diff([0, *(np.count_nonzero(numbers <= bound) for bound in self.bounds), len(numbers)])
        self.sum += float(numbers.sum())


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
    events: int = 0
    history: int = 0
    scored: int = 0
    anomalous: int = 0
    tombstones: int = 0
    filtered: int = 0
    late: int = 0
    strays: int = 0
    windows: int = 0
    ticks: int = 0
    retrains: int = 0
    evicted: int = 0
    incidents: int = 0
    drifts: int = 0
    rejects: Counter[str] = field(default_factory=Counter)
    alerts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by status and severity
    pages: Counter[str] = field(default_factory=Counter)  # by kind
    scores: Histogram = field(default_factory=lambda: Histogram(SCORE_BOUNDS))
    batch_seconds: Histogram = field(default_factory=lambda: Histogram(SECONDS_BOUNDS))
    latency: Histogram = field(default_factory=lambda: Histogram(SECONDS_BOUNDS))
    partitions: dict[int, PartitionState] = field(default_factory=dict)
    restoring: set[int] = field(default_factory=set)  # partitions whose state is being loaded
    restores: int = 0
    skipped: int = 0
    snapshots: int = 0
    snapshot_bytes: int = 0  # of the latest
    commits: Counter[str] = field(default_factory=Counter)  # by result
    joined: bool = False
    connected: bool = True
    started: float = field(default_factory=time.monotonic)
    last_beat: float = field(default_factory=time.monotonic)
    recorder: Recorder = field(default_factory=Recorder)  # for the status page
    logged: set[str] = field(default_factory=set)

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self.last_beat < STALLED_SECONDS

    @property
    def ready(self) -> bool:
        catching_up = self.restoring or any(state.learning for state in list(self.partitions.values()))
        return self.healthy and self.joined and self.connected and not catching_up

    def beat(self, *, connected: bool = True) -> None:
        self.last_beat, self.connected = time.monotonic(), connected

    def restored(self, partition: int, skipped: int) -> None:
        self.restoring.discard(partition)
        self.restores += 1
        self.skipped += skipped

    def release(self, partition: int) -> None:
        self.restoring.discard(partition)
        self.partitions.pop(partition, None)
        self.recorder.release(partition)

    def learned(self, outcome: BatchResult) -> None:
        self.history += outcome.events
        self._log(outcome)

    def processed(self, outcome: BatchResult) -> None:
        self.events += outcome.events
        self.tombstones += outcome.tombstones
        self.filtered += outcome.filtered
        self.late += outcome.late
        self.strays += outcome.strays
        self.windows += outcome.windows
        self.retrains += outcome.retrains
        self.evicted += outcome.evicted
        self.rejects.update(reject.reason.value for reject in outcome.rejects)
        for scored in outcome.scored:
            scores = scored.scores[~np.isnan(scored.scores)]
            self.scored += len(scores)
            self.anomalous += int(np.count_nonzero(scores > scored.threshold))
            self.scores.observe(scores)
        self._log(outcome)

    def published(self, alerts: list[Alert]) -> None:
        self.alerts.update((alert.status, alert.severity) for alert in alerts)
        self.pages.update(alert.kind for alert in alerts if alert.pages and alert.opens)
        self.drifts += sum(alert.kind == "drift" for alert in alerts)
        self.incidents += sum(alert.kind != "drift" and alert.opens for alert in alerts)

    def timed(self, batch_seconds: float, latency: float | None) -> None:
        if latency is not None:
            self.batch_seconds.observe(batch_seconds)
            self.latency.observe(max(latency, 0))

    def show(self, partition: int, pipeline: Pipeline, *, lag: int, learning: bool) -> None:
        threshold = pipeline.model.threshold.level
        keys, incidents = len(pipeline.keys), len(pipeline.ledger.open)
        budget = (pipeline.settings.budget or 0) / pipeline.ledger.origin.partitions
        scoring = threshold < np.inf
        self.partitions[partition] = PartitionState(lag, learning, scoring, threshold, keys, incidents, budget)

    def _log(self, outcome: BatchResult) -> None:
        """Partitions mostly learn the same things, which are said once."""
        for level, messages in ((logging.INFO, outcome.notes), (logging.WARNING, outcome.warnings)):
            for message in messages:
                if message not in self.logged:
                    self.logged.add(message)
                    log.log(level, "%s", message)
