"""Small streams, and a pipeline to run them through in this process."""

import json
from dataclasses import dataclass, field

import numpy as np

from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.formats.records import Records
from stream.pipeline.pipeline import Pipeline

START = 1_709_510_400  # a Monday, at midnight UTC


def events(step=60, **fields):
    """One JSON record every `step` seconds, from columns."""
    rows = zip(*(np.asarray(column).tolist() for column in fields.values()), strict=True)
    return [
        json.dumps({"timestamp": START + i * step, **dict(zip(fields, row, strict=True))}).encode()
        for i, row in enumerate(rows)
    ]


def timed(seconds, **fields):
    """Like `events`, at these seconds after START."""
    return events(timestamp=START + np.asarray(seconds), **fields)


@dataclass
class Run:
    alerts: list
    scores: np.ndarray  # by offset; NaN where a record was not scored
    anomalous: np.ndarray
    rejects: list
    pipeline: Pipeline
    outcomes: list = field(default_factory=list)

    @property
    def pages(self):
        return [alert for alert in self.alerts if alert.pages]

    @property
    def paged_at(self):
        return [alert.source.offset for alert in self.pages]

    @property
    def flagged(self):
        return [flagged for outcome in self.outcomes for flagged in outcome.flagged]

    @property
    def warnings(self):
        return " ".join(warning for outcome in self.outcomes for warning in outcome.warnings)

    @property
    def windows(self):
        """Each closed window's values by name, under its key and end."""
        return {
            (scored.keys and scored.keys[row], scored.times[row]): dict(zip(scored.windows.names, values, strict=True))
            for outcome in self.outcomes
            for scored in outcome.scored
            for row, values in enumerate(scored.windows.values.tolist())
        }

    def total(self, count):
        return sum(getattr(outcome, count) for outcome in self.outcomes)

    def ending(self, page):
        (resolved,) = [a for a in self.alerts if a.incident == page.incident and a.status == "resolved"]
        return resolved


def new_pipeline(**settings):
    return Pipeline.new(Settings(**settings), Origin("events", "test"))


def replay(records, cuts=(), between=lambda pipeline: pipeline, pipeline=None, flag=False, **settings):
    """Process `records` in batches that end at `cuts`, passing the pipeline through `between` after each."""
    run = Run([], np.full(len(records), np.nan), np.zeros(len(records), bool), [], pipeline or new_pipeline(**settings))
    for start, stop in zip([0, *cuts], [*cuts, len(records)], strict=True):
        outcome = run.pipeline.process(Records.from_file(records[start:stop], start), flag)
        run.outcomes.append(outcome)
        run.alerts += outcome.alerts
        run.rejects += outcome.rejects
        for scored in outcome.scored:
            run.scores[scored.offsets] = scored.scores
            run.anomalous[scored.offsets] = scored.scores > scored.threshold
        run.pipeline = between(run.pipeline)
    return run


def eventful(rng, n=9000):
    """A keyed stream with a little of everything: faults, drift, gaps, late fields and bad records."""
    hosts = rng.integers(0, 6, n)
    cpu = rng.normal(40 + 5 * hosts, np.where(np.arange(n) < 0.7 * n, 2, 4))
    disk = rng.lognormal(1, 0.3, n) * np.where(np.arange(n) < 0.7 * n, 1, rng.lognormal(0, 0.5, n))
    for start in rng.integers(n // 10, n, 8):
        cpu[start : start + 30] += 90 * (hosts[start : start + 30] == hosts[start])
    records = []
    for i in range(n):
        event = {"timestamp": START + 20 * i, "host": f"h{hosts[i]}", "cpu": cpu[i], "disk": {"wait": disk[i]}}
        event["zone"] = str(rng.choice(["a", "b", "c"], p=[0.7, 0.28, 0.02]))
        if i > n // 3:
            event["fan"] = int(rng.poisson(30))
        if rng.random() < 0.02:
            event[str(rng.choice(["cpu", "disk", "timestamp", "zone"]))] = [None, "n/a", float("nan")][i % 3]
        records.append(json.dumps(event).encode() if rng.random() > 0.003 else b"{broken")
    return records
