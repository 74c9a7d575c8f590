"""Each detector through `detectors.fit`, at its defaults."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import detectors
from benchmarks.harness import seconds_per_call, table
from benchmarks.lab import Lab
from detectors.options import FITTED

WIDTHS, ROWS = (1, 10, 200), 4096


def report(lab: Lab) -> None:
    count, spend = lab.size(ROWS), 0.01 if lab.quick else 0.05

    def measure(name: str) -> Iterator[float]:
        for fields in WIDTHS:
            known, new = np.random.default_rng(0).lognormal(0, 0.5, (2, count, fields))
            model = detectors.fit(known, name)
            yield 1000 * seconds_per_call(partial(detectors.fit, known, name), spend)
            yield count / seconds_per_call(partial(model.score, new), spend)

    table(
        f"`detectors.fit` and `score` on {count:,} rows, by the number of fields",
        ("Detector", *(f"{fields}: {what}" for fields in WIDTHS for what in ("fit, ms", "rows per CPU second"))),
        ((name, *measure(name)) for name in FITTED),
    )
