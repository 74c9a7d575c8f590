"""What durability and more workers cost, and how soon a partition is scoring again."""

import sys
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain

import click
import numpy as np

from benchmarks.harness import ISOWATCH, fill, traffic
from benchmarks.workers import Running, until, worker
from deploy.kafka import local
from detectors.arrays import Floats
from stream.kafka.cluster import Cluster
from stream.kafka.topics import Topics

Moment = Floats  # wall and CPU seconds

VOLATILE = (sys.executable, "-m", "benchmarks.volatile")
WARM_UP = 100_000  # events, which are not timed
SESSION = ("-X", "session.timeout.ms=6000")  # only so that the benchmark need not wait long for a killed worker


def release(brokers: str, topic: str, events: Sequence[bytes]) -> None:
    """In one transaction, so that the workers meet them all at once."""
    fixed = {"transactional.id": "benchmark", "transaction.timeout.ms": 600_000, "queue.buffering.max.messages": 0}
    producer = Cluster(brokers).producer(fixed=fixed)
    producer.init_transactions()
    producer.begin_transaction()
    for event in events:
        producer.produce(topic, event, event.split(b'"', 8)[7])  # the host
    producer.commit_transaction()


def cpu_per_event(
    brokers: str, events: Sequence[bytes], partitions: int, workers: int, command: Sequence[str]
) -> float:
    """In microseconds, over all workers, from when they have warmed up."""

    def totals() -> list[float]:
        each = (one.metrics("isowatch_events_total", "process_cpu_seconds_total") for one in running)
        return [sum(column) for column in zip(*each, strict=True)]

    topics, topic = Topics(Cluster(brokers)), uuid.uuid4().hex
    topics.ensure(topic, partitions)
    with ExitStack() as stack:
        flags = "--from", "beginning", "--repartition", "never"
        running = [stack.enter_context(worker(brokers, topic, *flags, command=command)) for _ in range(workers)]
        until(lambda: all(one.metrics("isowatch_owned_partitions") == [partitions / workers] for one in running), 0.2)
        release(brokers, topic, events[:WARM_UP])
        until(lambda: totals()[0] == WARM_UP, 0.2)
        release(brokers, topic, events[WARM_UP:])
        before = totals()
        until(lambda: totals()[0] == len(events), 0.25)
        after = totals()
    topics.admin.delete_topics([topic])[topic].result()
    return 1e6 * (after[1] - before[1]) / (after[0] - before[0])


def recovery(brokers: str, events: Sequence[bytes]) -> dict[str, Moment]:
    """For one partition."""

    def now(one: Running) -> Moment:
        return np.array([time.monotonic(), *one.metrics("process_cpu_seconds_total")])

    def scoring_again(one: Running) -> tuple[Moment, Moment]:
        until(lambda: one.said("Restoring"))
        assigned = now(one)
        until(lambda: one.events, 0.1)
        return assigned, now(one)

    topic, spare = uuid.uuid4().hex, iter(events[-2:])
    fill(brokers, topic, iter([list(events[:-2])]))
    with worker(brokers, topic, "--from", "beginning", *SESSION) as first:
        until(lambda: first.events == len(events) - 2, 0.2)
        time.sleep(2)  # for its last commit
    fill(brokers, topic, iter([[next(spare)]]))
    with worker(brokers, topic) as second:
        assigned, scoring = scoring_again(second)
        keys, replayed = second.metrics("isowatch_keys", "isowatch_history_events_total")
        found = {f"Assigned to scoring, after kill -9 ({keys:,.0f} keys, {replayed:,.0f} replayed)": scoring - assigned}
        stopped = np.array([time.monotonic(), 0])
        second.stop()
    with worker(brokers, topic) as third:
        fill(brokers, topic, iter([[next(spare)]]))
        assigned, scoring = scoring_again(third)
    return found | {
        "Assigned to scoring, after a clean stop": scoring - assigned,
        "SIGTERM to the next process scoring": scoring - stopped,
    }


@click.command(help=__doc__)
@click.option("--events", default=2_000_000, show_default=True)
@click.option("--rounds", default=3, show_default=True, help="Contenders take turns, and each one's best round counts.")
def main(events: int, rounds: int) -> None:
    few, many = (list(chain.from_iterable(traffic(events, keys))) for keys in (1000, 100_000))
    pairs = {
        "Durability, 1,000 keys": ((few, 1, 1, VOLATILE), (few, 1, 1, [ISOWATCH])),
        "Durability, 100,000 keys": ((many, 1, 1, VOLATILE), (many, 1, 1, [ISOWATCH])),
        "Four workers for one, on 4 partitions": ((few, 4, 1, [ISOWATCH]), (few, 4, 4, [ISOWATCH])),
    }
    with local.running(local.free_port()) as (node,):
        print("| Change | CPU µs an event, without | With | Ratio |\n|---|--:|--:|--:|")
        for name, pair in pairs.items():
            costs = [[cpu_per_event(node.address, *contender) for contender in pair] for _ in range(rounds)]
            without, with_it = map(min, zip(*costs, strict=True))
            print(f"| {name} | {without:.2f} | {with_it:.2f} | {with_it / without:.2f} |", flush=True)
        print("\n| Recovery | Seconds | CPU seconds of the new worker |\n|---|--:|--:|")
        for name, (seconds, cpu_seconds) in recovery(node.address, many).items():
            print(f"| {name} | {seconds:.1f} | {cpu_seconds:.1f} |")


if __name__ == "__main__":
    main()
