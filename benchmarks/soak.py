"""The worker's memory and the size of its state topic, over a long stream whose keys keep changing."""

from itertools import repeat

import click
import numpy as np

from benchmarks.harness import CHUNK, START
from benchmarks.workers import until, worker
from deploy.kafka import local
from stream.kafka.cluster import Cluster
from stream.kafka.sender import Sender
from stream.kafka.topics import Topics

EVENT = b'{"timestamp":%d,"host":"session-%d","bytes":%d,"latency":%d}'
EVENTS_PER_KEY, LIVE_KEYS, ROWS = 10, 5000, 20


def chunk(rng: np.random.Generator, start: int) -> list[bytes]:
    places = np.arange(start, start + CHUNK)
    keys = places // EVENTS_PER_KEY + rng.integers(LIVE_KEYS, size=CHUNK)
    columns = START + places // 1000, keys, rng.normal(5000, 300, CHUNK), rng.normal(200, 15, CHUNK)
    return list(map(EVENT.__mod__, zip(*(column.astype(int).tolist() for column in columns), strict=True)))


@click.command(help=__doc__)
@click.option("--events", default=50_000_000, show_default=True)
def main(events: int) -> None:
    rng, stride = np.random.default_rng(0), events // ROWS
    with local.running(local.free_port()) as (node,):
        cluster = Cluster(node.address, {"compression.type": "lz4"})
        Topics(cluster).ensure("soak")
        sender = Sender(cluster, "soak")
        print("| Events | Keys held | Keys evicted | Worker MB | Snapshot MB | State topic MB |\n|" + "--:|" * 6)
        with worker(node.address, "soak", "--from", "beginning") as running:
            for start in range(0, events, CHUNK):
                sender.send(chunk(rng, start), repeat(None))
                if sender.sent % stride < CHUNK:
                    sender.finish()
                    until(lambda: running.events == sender.sent, 0.5)
                    names = "isowatch_keys", "isowatch_evicted_keys_total", "process_resident_memory_bytes"
                    keys, evicted, memory, saved = running.metrics(*names, "isowatch_snapshot_bytes")
                    stored = sum(file.stat().st_size for file in node.data.glob("isowatch.soak.state-*/*.log"))
                    figures = sender.sent, keys, evicted, memory / 1e6, saved / 1e6, stored / 1e6
                    print("|", " | ".join(f"{figure:,.0f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main()
