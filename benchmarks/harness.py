"""Test traffic, and what a process cost."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.rivals import FIELDS
from stream.events.times import iso
from stream.kafka.cluster import Cluster
from stream.kafka.sender import Sender
from stream.kafka.topics import Topics

ISOWATCH = str(Path(sys.executable).with_name("isowatch"))
START = 1_767_225_600
CHUNK = 10_000


@dataclass
class Cost:
    cpu_seconds: float
    peak_megabytes: float
    output: str


def cost_of(*command: object) -> Cost:
    """Of a whole process, all threads included."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        output.seek(0)
        printed = output.read()
    if status:
        sys.exit(f"{command} failed:\n{printed[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, printed)


def traffic(
    events: int, keys: int = 1000, fields: Sequence[str] = FIELDS, faulty: float = 1e-4
) -> Iterator[list[bytes]]:
    """A hundred events a second from hosts of different sizes, with a spike in the `faulty` share of them."""
    rng = np.random.default_rng(0)
    sizes = rng.uniform(20, 200, (keys, len(fields)))
    for start in range(0, events, CHUNK):
        hosts = rng.integers(keys, size=min(CHUNK, events - start))
        rows = sizes[hosts] * rng.lognormal(0, 0.05, (len(hosts), len(fields)))
        spikes = np.flatnonzero(rng.random(len(hosts)) < faulty)
        rows[spikes, rng.integers(len(fields), size=len(spikes))] *= 20
        yield [
            msgspec.json.encode(
                {
                    "timestamp": iso(START + (start + i) / 100),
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
