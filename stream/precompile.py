"""Compiles every kernel ahead, by scoring a stream that has some of everything. Usage: python -m stream.precompile"""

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
        pipeline = Pipeline.new(settings, Origin("events", "precompile"))
        recorder = Recorder()
        recorder.attach(0, pipeline)
        for start in range(0, EVENTS, BATCH):
            outcome = pipeline.process(Records.from_file(events[start : start + BATCH], start), flag=True)
            recorder.record(0, outcome, outcome.alerts)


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
