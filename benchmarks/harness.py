"""Test traffic, what a process or a call cost, and tables."""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import msgspec
import numpy as np

from benchmarks import meter
from benchmarks.rivals import FIELDS
from stream.formats.times import iso
from stream.kafka.cluster import Cluster
from stream.kafka.sender import Sender
from stream.kafka.topics import Topics

ISOWATCH = str(Path(sys.executable).with_name("isowatch"))
START = 1_767_225_600
CHUNK = 10_000


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str

    @property
    def incidents(self) -> str:
        return "".join(re.findall(r"Incidents: ([\d,]+)", self.output))


def cost_of(*command: object) -> Cost:
    """Of a whole process, all threads included."""
    metered = [sys.executable, "-IS", meter.__file__, *map(str, command)]
    done = subprocess.run(metered, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr[-2000:]}")
    seconds, cpu_seconds, peak_megabytes = map(float, done.stdout.split())
    return Cost(seconds, cpu_seconds, peak_megabytes, done.stderr)


def seconds_per_call(call: Callable[[], object], spend: float) -> float:
    """In CPU time, over as many calls as take `spend` seconds."""
    calls, began = 0, time.process_time()
    while (spent := time.process_time() - began) < spend:
        for _ in range(more := calls // 4 + 1):  # reading the clock takes as long as a tenth of the fastest calls
            call()
        calls += more
    return spent / calls


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], note: str = "") -> None:
    """Print Markdown, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
    if note:
        print(f"\n{note}", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def traffic(
    events: int,
    keys: int = 1000,
    fields: Sequence[str] = FIELDS,
    faulty: float = 1e-4,
    *,
    calm: int = 0,
    period: float | None = None,
) -> Iterator[list[bytes]]:
    """A hundred events a second from hosts of different sizes, with a spike in the `faulty` share of them.

    The first `calm` events have no spikes. With a `period` in seconds, the hosts instead take turns to report.
    """
    per_second = keys / period if period else 100
    rng = np.random.default_rng(0)
    sizes = rng.uniform(20, 200, (keys, len(fields)))
    for start in range(0, events, CHUNK):
        places = np.arange(start, min(start + CHUNK, events))
        hosts = places % keys if period else rng.integers(keys, size=len(places))
        rows = sizes[hosts] * rng.lognormal(0, 0.05, (len(hosts), len(fields)))
        spikes = np.flatnonzero((rng.random(len(hosts)) < faulty) & (places >= calm))
        rows[spikes, rng.integers(len(fields), size=len(spikes))] *= 20
        yield [
            msgspec.json.encode(
                {
                    "timestamp": iso(START + (start + i) / per_second),
                    "host": f"host-{host}",
                    **dict(zip(fields, row, strict=True)),
                }
            )
            for i, (host, row) in enumerate(zip(hosts.tolist(), rows.round(3).tolist(), strict=True))
        ]


def fill(brokers: str, topic: str, batches: Iterator[list[bytes]], partitions: int = 1) -> None:
    cluster = Cluster(brokers)
    Topics(cluster).ensure(topic, partitions)
    sender = Sender(cluster, topic)
    for values in batches:
        sender.send(values, repeat(None))
    sender.finish()
