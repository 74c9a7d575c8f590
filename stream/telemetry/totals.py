"""Running totals since the start, for the metrics and the closing summary."""

import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from stream.alerts.message import Alert

if TYPE_CHECKING:  # a forwarder has no use for the detectors, which are slow to load
    from stream.pipeline.result import BatchResult

SCORE_BOUNDS = (1, 2, 3, 4, 6, 8, 12, 16)
SECONDS_BOUNDS = (0.005, 0.025, 0.1, 0.25, 1, 5, 30, 300)


class Histogram:
    """Takes a whole batch at once, which the Prometheus client's own cannot."""

    def __init__(self, bounds: tuple[float, ...]) -> None:
        self.bounds, self.counts, self.sum = bounds, np.zeros(len(bounds) + 1, np.int64), 0.0

    def observe(self, values: ArrayLike) -> None:
        numbers = np.atleast_1d(values)
        self.counts += np.diff([0, *(np.count_nonzero(numbers <= bound) for bound in self.bounds), len(numbers)])
        self.sum += float(numbers.sum())


@dataclass
class Totals:
    """Of a worker or a replay."""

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
    restores: int = 0
    failures: int = 0
    skipped: int = 0
    snapshots: int = 0
    snapshot_bytes: int = 0  # of the latest
    rejects: Counter[str] = field(default_factory=Counter)  # by reason
    alerts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by status and severity
    pages: Counter[str] = field(default_factory=Counter)  # by kind
    commits: Counter[str] = field(default_factory=Counter)  # by result
    scores: Histogram = field(default_factory=partial(Histogram, SCORE_BOUNDS))
    batch_seconds: Histogram = field(default_factory=partial(Histogram, SECONDS_BOUNDS))
    latency: Histogram = field(default_factory=partial(Histogram, SECONDS_BOUNDS))
    started: float = field(default_factory=time.monotonic)

    def add_result(self, result: "BatchResult") -> None:
        self.events += result.events
        self.tombstones += result.tombstones
        self.filtered += result.filtered
        self.late += result.late
        self.strays += result.strays
        self.windows += result.windows
        self.retrains += result.retrains
        self.evicted += result.evicted
        self.rejects.update(reject.reason.value for reject in result.rejects)
        for scored in result.scored:
            scores = scored.scores[~np.isnan(scored.scores)]
            self.scored += len(scores)
            self.anomalous += int(np.count_nonzero(scores > scored.threshold))
            self.scores.observe(scores)

    def add_alerts(self, alerts: list[Alert]) -> None:
        self.alerts.update((alert.status, alert.severity) for alert in alerts)
        self.pages.update(alert.kind for alert in alerts if alert.pages and alert.opens)
        self.drifts += sum(alert.kind == "drift" for alert in alerts)
        self.incidents += sum(alert.kind != "drift" and alert.opens for alert in alerts)

    def add_batch(self, seconds: float, timestamp: float | None) -> None:
        """`timestamp` is the last record's, if it has one."""
        self.batch_seconds.observe(seconds)
        if timestamp is not None:
            self.latency.observe(max(time.time() - timestamp, 0))


@dataclass
class ForwarderTotals:
    forwarded: int = 0
    failures: int = 0
    blocked: bool = False
    connected: bool = True  # to Kafka
