"""What a key costs to hold, and a million of them in one worker."""

import tracemalloc
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import table
from benchmarks.lab import Lab, Stream
from detectors.arrays import DAY, HOUR
from stream.pipeline.pipeline import Pipeline
from stream.state import snapshot


def report(lab: Lab) -> None:
    header = "Kind of key", "Keys", "Series with a season", "Bytes held per key", "Snapshot bytes per key"
    note = "What a restored pipeline allocates, spare room included, beyond one that has read the same from ten keys."
    table("Memory per key, 10 fields", header, per_key(lab), note)
    columns = "Keys", "Events", "Peak MB", "Events per CPU second", "Share of the first row", "Incidents"
    table("Sparse keys in one worker", columns, in_a_worker(lab))


def per_key(lab: Lab) -> Iterator[tuple[object, ...]]:
    sparse, busy = lab.size(100_000), lab.size(3000)
    for name, stream in (
        ("Sparse", Stream(2 * sparse, sparse, period=DAY)),
        ("With seasons", Stream(100 * busy, busy, period=HOUR)),
    ):
        many, _ = lab.process(stream)
        few, _ = lab.process(replace(stream, keys=10, period=None))
        yield name, stream.keys, len(many.model.baselines.seasons), *(_sizes(many) - _sizes(few)) / (stream.keys - 10)


def _sizes(pipeline: Pipeline) -> np.ndarray:
    saved = snapshot.save(pipeline)
    tracemalloc.start()
    restored = snapshot.restore(saved)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del restored
    return np.array([held, len(saved)])


def in_a_worker(lab: Lab) -> Iterator[tuple[object, ...]]:
    events, rates = lab.size(3_000_000), []
    for stream in (Stream(events), Stream(events, lab.size(1_000_000), period=DAY)):
        cost = lab.run(lab.topic(stream), events, "--key", "host")
        rates.append(events / cost.cpu_seconds)
        yield stream.keys, events, cost.peak_megabytes, rates[-1], rates[-1] / rates[0], cost.incidents
