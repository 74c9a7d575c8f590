"""Compiles every kernel ahead, by scoring a stream that has some of everything. Usage: python -m stream.precompile"""

from itertools import pairwise

import msgspec
import numpy as np

from detectors.options import DEFAULT, FITTED
from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.formats.records import Records
from stream.pipeline.pipeline import Pipeline
from stream.telemetry.recorder import Recorder

EVENTS, BATCH, START = 12_000, 1000, 1_700_000_000
OWN = tuple(name for name in FITTED if name not in (*DEFAULT, "lof", "ocsvm"))  # those two are scikit-learn's
VARIANTS = (
    Settings(),
    Settings(fields=("load",)),
    Settings(key="host", budget=1e-4, rules=("load = up, max 90",)),
    Settings(key="host", window=1200),
    Settings(key="host", window=1200, step=600, aggregates=("users = distinct(user)", "load = mean(load)")),
    Settings(key="host", detectors=(*DEFAULT, *OWN, "pca:iforest"), agree=2),
)


def precompile() -> None:
    events = _events()
    for settings in VARIANTS:
        _run(settings, events)
    _run(Settings(format="influx", rules=("cpu.load = max 90",)), _metrics())


def _run(settings: Settings, events: list[bytes]) -> None:
    pipeline = Pipeline.new(settings, Origin("events", "precompile"))
    recorder = Recorder()
    recorder.attach(0, pipeline)
    # The last event comes alone: an array of one value is contiguous, which numba takes for another type.
    for start, stop in pairwise((*range(0, len(events), BATCH), len(events) - 1, len(events))):
        result = pipeline.process(Records.from_file(events[start:stop], start), flag=True)
        recorder.record(0, result, result.alerts)
    pipeline.model.forget_keys(np.zeros(1, np.int64))  # as eviction does


def _metrics() -> list[bytes]:
    """In InfluxDB's line protocol, with a spike."""
    loads = np.random.default_rng(0).normal(np.where(np.arange(2 * BATCH) == 1500, 500, 50), 3)
    return [
        f"cpu,host=host-{i % 2},core={i % 3} load={load} {START + 10 * i}000000000".encode()
        for i, load in enumerate(loads)
    ]


def _events() -> list[bytes]:
    """Over four days, with spikes, a category, a running total, missing values and a host that stops."""
    rng = np.random.default_rng(0)
    return [
        msgspec.json.encode(
            {
                "timestamp": START + 30 * i,
                "host": f"host-{i % (4 if i < EVENTS / 2 else 3)}",
                "user": f"user-{rng.integers(5000)}",
                "zone": "ab"[rng.integers(2)],
                "load": rng.normal(500 if i % 2500 == 2499 else 50, 3),
                "wait": rng.lognormal() if i % 50 else None,
                "sent_total": 100 * i + rng.uniform(0, 50),
            }
        )
        for i in range(EVENTS)
    ]


if __name__ == "__main__":
    precompile()
