"""Writes the tables of metrics into a page of the docs. Usage: python -m stream.telemetry.catalogue PAGE"""

import sys
from pathlib import Path

from prometheus_client import Metric

from stream.telemetry.metrics import ForwarderMetrics, Metrics
from stream.telemetry.monitor import Monitor, PartitionState
from stream.telemetry.totals import ForwarderTotals

MARK = "<!-- `make generated` writes the rest, from stream/telemetry/metrics.py. -->\n"


def with_tables(page: str) -> str:
    monitor = Monitor(partitions={0: PartitionState(*[0] * len(PartitionState.__annotations__))})  # type: ignore[arg-type]
    lines = []
    for title, collector in (
        ("A worker's metrics", Metrics(monitor)),
        ("A forwarder's", ForwarderMetrics(ForwarderTotals())),
    ):
        lines += ["", f"## {title}", "", "| Name | Type | Labels | Meaning |", "|---|---|---|---|"]
        lines += map(_row, collector.collect())
    return page.partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


def _row(metric: Metric) -> str:
    name = f"{metric.name}_total" if metric.type == "counter" else metric.name
    labels = dict.fromkeys(f"`{label}`" for sample in metric.samples for label in sample.labels if label != "le")
    return f"| `{name}` | {metric.type} | {', '.join(labels)} | {metric.documentation} |"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_tables(path.read_text()))
