"""A worker that keeps up with its topic: how soon its alerts can be read, and what it uses while nothing comes."""

import json
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from threading import Event

import numpy as np
from confluent_kafka import TopicPartition

from benchmarks.drain import EVENTS
from benchmarks.harness import fill, table
from benchmarks.lab import FEW, Lab, Stream
from benchmarks.workers import Running, until, worker
from detectors.arrays import Floats
from stream.kafka.cluster import Cluster

COUNTERS = "isowatch_retrains_total", "isowatch_snapshots_total"
PAUSE = 0.005  # seconds between bursts
SETTLING = 2.0  # seconds


def report(lab: Lab) -> None:
    backlog = Stream(lab.size(EVENTS))
    whole, start = (lab.run(lab.topic(s), s.events, "--key", "host").seconds for s in (backlog, FEW))
    full_load = backlog.events / (whole if lab.quick else whole - start)
    slow_seconds, busy_seconds = (10, 3) if lab.quick else (60, 12)
    # A young model retrains every few hundred events, so that even the slow stream meets some retrains.
    streams = {10: Stream(1000 + 10 * slow_seconds, keys=100, faulty=0.1, calm=1000)}
    for rate in (int(full_load / 4), int(full_load / 2)):
        streams[rate] = Stream(50_000 + rate * busy_seconds, calm=50_000, faulty=25 / rate)
    table(
        "Event produced to alert read by a `read_committed` subscriber",
        ("Events a second", "Reached", "Alerts", "Retrains", "Snapshots", "Median ms", "p99 ms", "Most ms"),
        (delays(lab, stream, rate) for rate, stream in streams.items()),
        f"Full load is the {full_load:,.0f} events a second at which a worker drained a backlog. "
        f"The producer, the subscriber and the broker share the worker's {os.cpu_count()} cores.",
    )
    seconds = 3 if lab.quick else 10
    table("Idle worker", ("Seconds", "Per cent of a core"), [(seconds, 100 * idle_share(lab, seconds))])


def delays(lab: Lab, stream: Stream, rate: int) -> tuple[object, ...]:
    """The stream's calm events are history, and the rest are produced at `rate`."""
    topic, done, events = uuid.uuid4().hex, Event(), list(chain.from_iterable(stream.batches()))
    history, fresh = events[: stream.calm], events[stream.calm :]
    fill(lab.brokers, topic, iter([history]))
    with worker(lab.brokers, topic, "--from", "beginning") as running, ThreadPoolExecutor() as threads:
        _settle(running, len(history))
        before = running.metrics(*COUNTERS)
        subscriber = threads.submit(_subscribe, lab.brokers, f"{topic}.alerts", done)
        try:
            produced = _produce(lab.brokers, topic, fresh, rate)
            _settle(running, len(events))
        finally:
            done.set()
        counts = np.subtract(running.metrics(*COUNTERS), before).astype(int).tolist()
    waits = [read - produced[offset - len(history)] for offset, read in subscriber.result() if offset >= len(history)]
    quantiles = 1000 * np.percentile(waits or [np.nan], (50, 99, 100))
    return rate, (len(fresh) - 1) / np.ptp(produced), len(waits), *counts, *quantiles


def _subscribe(brokers: str, topic: str, done: Event) -> list[tuple[int, float]]:
    """The source offset of each alert, and when it was read."""
    consumer, seen = Cluster(brokers).consumer("subscriber"), []
    consumer.assign([TopicPartition(topic, 0, 0)])
    while not done.is_set():
        if (message := consumer.poll(0.1)) is not None and not message.error():
            seen.append((json.loads(message.value() or b"")["source"]["offset"], time.monotonic()))
    consumer.close()
    return seen


def _produce(brokers: str, topic: str, events: list[bytes], rate: int) -> Floats:
    """Returns when each event was handed to the client."""
    producer, produced, sent = Cluster(brokers).producer({"linger.ms": 1}), np.zeros(len(events)), 0
    producer.list_topics(topic)
    time.sleep(SETTLING)  # for its connection, and the subscriber's
    began = time.monotonic()
    while sent < len(events):
        due = min(int((time.monotonic() - began) * rate), sent + rate // 20 + 1)
        produced[sent:due] = time.monotonic()
        sent += producer.produce_batch(topic, [{"value": event} for event in events[sent:due]])
        producer.poll(0)
        time.sleep(PAUSE)
    producer.flush()
    return produced


def idle_share(lab: Lab, seconds: int) -> float:
    with worker(lab.brokers, lab.topic(FEW), "--from", "beginning") as running:
        _settle(running, FEW.events)
        before = _cpu_seconds(running)
        time.sleep(seconds)
        return (_cpu_seconds(running) - before) / seconds


def _cpu_seconds(running: Running) -> float:
    with open(f"/proc/{running.process.pid}/stat") as stat:
        user, system = stat.read().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _settle(running: Running, events: int) -> None:
    until(lambda: running.events >= events, 0.5)
    time.sleep(SETTLING)
