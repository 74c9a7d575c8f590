"""From an event being produced until a read_committed subscriber has its alert."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from threading import Event

import click
import numpy as np
from confluent_kafka import TopicPartition

from benchmarks.harness import fill, traffic
from benchmarks.workers import until, worker
from deploy.kafka import local
from stream.kafka.cluster import Cluster

HISTORY = 200_000
STEP = 0.005  # seconds between bursts


def subscribe(brokers: str, topic: str, done: Event) -> list[tuple[int, float]]:
    """The source offset of each alert, and when it was read."""
    consumer, seen = Cluster(brokers).consumer("subscriber"), []
    consumer.assign([TopicPartition(topic, 0, 0)])
    while not done.is_set():
        if (message := consumer.poll(0.1)) is not None and not message.error():
            seen.append((json.loads(message.value() or b"")["source"]["offset"], time.monotonic()))
    consumer.close()
    return seen


def measure(brokers: str, rate: int, keys: int, seconds: int) -> str:
    count, topic, done = rate * seconds, uuid.uuid4().hex, Event()
    calm = chain.from_iterable(traffic(HISTORY + count, keys, faulty=0))
    spiked = chain.from_iterable(traffic(HISTORY + count, keys, faulty=min(20 / rate, 0.3)))
    events = [pair[place >= HISTORY] for place, pair in enumerate(zip(calm, spiked, strict=True))]
    fill(brokers, topic, iter([events[:HISTORY]]))
    producer, produced = Cluster(brokers).producer({"linger.ms": 1}), np.zeros(len(events))
    with worker(brokers, topic) as running, ThreadPoolExecutor() as threads:
        until(lambda: running.said("alerting from") and running.metrics("isowatch_commits_total")[0])
        subscriber = threads.submit(subscribe, brokers, f"{topic}.alerts", done)
        producer.list_topics(topic)
        time.sleep(1)
        began, sent = time.monotonic(), HISTORY
        while sent < len(events):
            due = HISTORY + int((time.monotonic() - began) * rate)
            produced[sent:due] = time.monotonic()
            producer.produce_batch(topic, [{"value": event} for event in events[sent:due]])
            producer.poll(0)
            sent = due
            time.sleep(STEP)
        until(lambda: running.events == count, 0.5)
        time.sleep(1)
        done.set()
        (snapshots,) = running.metrics("isowatch_snapshots_total")
    delays = [1000 * (read - produced[offset]) for offset, read in subscriber.result() if offset >= HISTORY]
    median, p99, most = np.percentile(delays, [50, 99, 100])
    return f"| {rate:,} | {keys:,} | {len(delays):,} | {snapshots - 1:.0f} | {median:.0f} | {p99:.0f} | {most:.0f} |"


@click.command(help=__doc__)
@click.option("--busy", default=100_000, show_default=True, help="Events a second of the loaded case.")
@click.option("--keys", default=1000, show_default=True)
@click.option("--seconds", default=20, show_default=True)
def main(busy: int, keys: int, seconds: int) -> None:
    with local.running(local.free_port()) as (node,):
        print("| Events a second | Keys | Alerts | Snapshots | Median ms | p99 ms | Most ms |\n|" + "--:|" * 7)
        for rate in (busy, 10):
            print(measure(node.address, rate, keys, seconds), flush=True)


if __name__ == "__main__":
    main()
