"""Every Prometheus metric. None is labelled by key, so their number does not grow with the data."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from stream.formats.records import Fault
from stream.telemetry.health import State
from stream.telemetry.totals import ForwarderTotals, Histogram

if TYPE_CHECKING:  # a forwarder has no use for the detectors, which are slow to load
    from stream.telemetry.monitor import Monitor


class Metrics(Collector):
    def __init__(self, monitor: "Monitor") -> None:
        self.monitor = monitor

    def collect(self) -> Iterator[Metric]:
        m, health, partitions = self.monitor.totals, self.monitor.health, self.monitor.partitions.copy()
        state = health.diagnosis.state
        states = GaugeMetricFamily("isowatch_health", "1 for the state that the worker is in.", labels=["state"])
        for each in State:
            states.add_metric([each], each is state)
        yield states
        yield _counter("events", "Events read, not counting history.", m.events)
        yield _counter("history_events", "Events learned from or replayed in silence, before alerting.", m.history)
        yield _counter("anomalous_events", "Events that scored above the threshold.", m.anomalous)
        yield _counter("tombstones", "Records with no value, which are skipped.", m.tombstones)
        yield _counter("filtered_events", "Events that did not meet --where, or are not watched.", m.filtered)
        yield _counter("late_events", "Events that came after their window had closed.", m.late)
        yield _counter("stray_events", "Events whose time was far off, and was set aside.", m.strays)
        yield _counter("windows", "Windows closed, one for each key.", m.windows)
        yield _counter("ticks", "Times that the clock of an idle partition was moved.", m.ticks)
        yield _counter("retrains", "Times that a forest was trained.", m.retrains)
        yield _counter("drifts", "Times that drift was found.", m.drifts)
        yield _counter("evicted_keys", "Idle keys forgotten at the key or memory limit.", m.evicted)
        yield _counter("incidents", "Incidents opened.", m.incidents)
        pages = {(kind,): m.pages[kind] for kind in ("outlier", "silence")}
        yield _counters("pages", "Incidents that opened with a severity above info.", ["kind"], pages)
        rejects = {(fault.value,): m.rejects[fault.value] for fault in Fault}
        yield _counters("rejects", "Records sent to the dead-letter topic.", ["reason"], rejects)
        alerts = {
            labels: m.alerts[labels] for labels in product(("firing", "resolved"), ("info", "warning", "critical"))
        }
        yield _counters("alerts", "Messages published to the alert topic.", ["status", "severity"], alerts)

        commits = {(result,): m.commits[result] for result in ("committed", "refused", "unknown")}
        yield _counters("commits", "Attempts to commit alerts, state and offsets.", ["result"], commits)
        yield _counter("restores", "Times that a partition was taken up.", m.restores)
        yield _counter("pipeline_failures", "Times that a pipeline failed, and its partition was restored.", m.failures)
        yield _counter("skipped_records", "Offsets never scored, because of retention or a reset.", m.skipped)
        yield _counter("snapshots", "Snapshots taken of a partition's models.", m.snapshots)
        yield GaugeMetricFamily("isowatch_snapshot_bytes", "Of the latest snapshot, as stored.", m.snapshot_bytes)
        yield GaugeMetricFamily("isowatch_owned_partitions", "Partitions being read.", len(partitions))
        connected = state not in (State.DISCONNECTED, State.COMMITS_FAILING)
        yield GaugeMetricFamily("isowatch_connected", "1 while Kafka answers and takes commits.", connected)
        yield GaugeMetricFamily("isowatch_restoring_partitions", "Partitions being loaded.", len(health.restoring))

        yield _histogram("score", "Anomaly scores, in decades of surprise.", m.scores)
        yield _histogram("batch_duration_seconds", "Time to process one partition's batch.", m.batch_seconds)
        yield _histogram("latency_seconds", "From a batch's last Kafka timestamp until it was scored.", m.latency)

        for name, meaning, attribute in (
            ("lag_records", "Records not yet read.", "lag"),
            ("scoring", "1 once warm-up is over, else 0.", "scoring"),
            ("threshold", "The score above which an event is anomalous.", "threshold"),
            ("budget_pages_per_second", "The partition's share of --budget, or 0 without one.", "budget"),
            ("keys", "Keys that have a baseline.", "keys"),
            ("open_incidents", "Incidents that have fired and not resolved.", "open_incidents"),
        ):
            gauge = GaugeMetricFamily(f"isowatch_{name}", meaning, labels=["partition"])
            for partition, shown in partitions.items():
                gauge.add_metric([str(partition)], float(getattr(shown, attribute)))
            yield gauge


class ForwarderMetrics(Collector):
    def __init__(self, totals: ForwarderTotals) -> None:
        self.totals = totals

    def collect(self) -> Iterator[Metric]:
        t = self.totals
        yield _counter("forwarded_alerts", "Messages delivered to Alertmanager or the webhook.", t.forwarded)
        yield _counter("forward_failures", "Deliveries that failed, and were tried again.", t.failures)
        blocked = t.blocked or not t.connected
        yield GaugeMetricFamily("isowatch_forward_blocked", "1 while the receiver or Kafka does not answer.", blocked)


def _counter(name: str, meaning: str, value: float) -> Metric:
    return CounterMetricFamily(f"isowatch_{name}", meaning, value)


def _counters(name: str, meaning: str, labels: list[str], values: Mapping[Any, int]) -> Metric:
    family = CounterMetricFamily(f"isowatch_{name}", meaning, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family


def _histogram(name: str, meaning: str, histogram: Histogram) -> Metric:
    bounds: Iterable[str] = (*(str(float(bound)) for bound in histogram.bounds), "+Inf")
    buckets = list(zip(bounds, histogram.counts.cumsum().tolist(), strict=True))
    return HistogramMetricFamily(f"isowatch_{name}", meaning, buckets, histogram.sum)
