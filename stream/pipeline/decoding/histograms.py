"""Turns histograms into a rate and percentiles, from the observations since each one's last report."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import pairwise

import msgspec

from stream.formats.metrics.readings import Histogram

PERCENTILES = (50, 95, 99)
SUFFIXES = ("rate", *(f"p{percent}" for percent in PERCENTILES))
MOST_BUCKETS = 512  # of one histogram; OpenTelemetry's exponential ones have up to 160 a side by default
MOST_STORED = 2_000_000  # buckets of all; past that, the longest idle histograms start afresh
OVERHEAD = 8  # of a histogram, in buckets


class Report(msgspec.Struct):
    """The last whole report of a histogram."""

    time: float = -math.inf
    bounds: list[float] = []
    totals: list[float] = []
    next_time: float = -math.inf  # of the report whose buckets are arriving one by one, as Prometheus's do
    arrived: dict[float, float] = {}

    @property
    def size(self) -> int:
        return OVERHEAD + len(self.bounds) + len(self.arrived)


@dataclass
class Histograms:
    reports: dict[str, Report] = field(default_factory=dict)  # by series, the longest idle first

    def __post_init__(self) -> None:
        self.size = sum(report.size for report in self.reports.values())

    def whole(self, series: str, histogram: Histogram, time: float) -> list[float]:
        """A value for each of `SUFFIXES`, NaN where it has none; or no values at all."""
        report = self._take(series)
        summary = _advance(report, histogram, time)
        self._put(series, report)
        return summary

    def bucket(self, series: str, bound: float, total: float, time: float) -> list[float]:
        """As `whole`, once all the buckets that the last report had have arrived."""
        report, summary = self._take(series), []
        if time > report.next_time:
            if math.inf in report.arrived:  # it was the first report, or its buckets differ from the last one's
                report.time, report.bounds = report.next_time, sorted(report.arrived)
                report.totals = [report.arrived[each] for each in report.bounds]
            report.next_time, report.arrived = time, {}
        if time == report.next_time and total >= 0 and len(report.arrived) < MOST_BUCKETS:
            report.arrived[bound] = total
            if report.time < time and 0 < len(report.bounds) <= len(report.arrived):
                totals = [report.arrived.get(each, math.nan) for each in report.bounds]
                summary = _advance(report, Histogram(report.bounds, totals, cumulative=True), time)
        self._put(series, report)
        return summary

    def _take(self, series: str) -> Report:
        report = self.reports.pop(series, None)
        self.size -= report.size if report else 0
        return report or Report()

    def _put(self, series: str, report: Report) -> None:
        self.reports[series], self.size = report, self.size + report.size
        if self.size > MOST_STORED:
            for idle in list(self.reports)[: 1 + len(self.reports) // 10]:
                self._take(idle)


def _advance(report: Report, histogram: Histogram, time: float) -> list[float]:
    bounds, totals = histogram.bounds, histogram.totals
    if not (time > report.time and 0 < len(bounds) == len(totals) <= MOST_BUCKETS and math.isfinite(sum(totals))):
        return []
    seconds, fresh = time - report.time, totals
    if not histogram.cumulative:
        seconds = histogram.seconds if histogram.seconds > 0 else seconds
    elif not report.bounds:
        fresh = []
    else:
        # An exponential histogram's bounds change as it grows, and the new ones are then among the old or beyond them.
        before = [0.0, *report.totals]
        fresh = [
            total - before[bisect_right(report.bounds, bound)] for bound, total in zip(bounds, totals, strict=True)
        ]
    report.time, report.bounds, report.totals = time, bounds, totals
    if not fresh or any(b < a for a, b in pairwise([0.0, *fresh])):  # the producer has restarted
        return []
    rate = fresh[-1] / seconds if seconds < math.inf else math.nan
    return [rate, *(_percentile(bounds, fresh, percent) for percent in PERCENTILES)]


def _percentile(bounds: list[float], totals: list[float], percent: int) -> float:
    """Linear within its bucket, as Prometheus's `histogram_quantile` is. It needs an observation above it."""
    if totals[-1] * (100 - percent) < 100 or len(bounds) < 2:
        return math.nan
    rank = totals[-1] * percent / 100
    i = bisect_left(totals, rank)
    if i == len(bounds) - 1:
        return bounds[-2]
    low, below = (bounds[i - 1], totals[i - 1]) if i else (min(bounds[0], 0.0), 0.0)
    return low + (bounds[i] - low) * (rank - below) / (totals[i] - below)
