"""Three workers for each mode, on one topic of six partitions, through a seeded series of faults."""

import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from operator import gt
from threading import Event

from confluent_kafka import KafkaException

from deploy.kafka import local
from stream.config.settings import Settings
from stream.kafka import offsets
from stream.kafka.cluster import Cluster
from stream.kafka.repartition import envelope
from stream.kafka.topics import Topics
from tests.chaos import load, verdict
from tests.chaos.pool import WorkerPool
from tests.support.commands import ANY_PORT, eventually, isowatch
from tests.support.kafka import SESSION_SECONDS, read_all

PARTITIONS, WORKERS = 6, 3
FAULTS = ["kill -9"] * 4 + ["SIGSTOP"] * 2 + ["leave", "join"] * 2 + ["broker restart"]  # dealt like a deck of cards
QUICK_FAILOVER = {"broker.session.timeout.ms": 4000, "broker.heartbeat.interval.ms": 500}


@dataclass(frozen=True)
class Mode:
    windows: bool = False
    ticks: bool = False
    routed: bool = False

    @property
    def flags(self):
        windows = ["--window", "5m", "--grace", "1s", "--least-silence", "2s"] if self.windows else []
        ticks = [] if self.ticks else ["--no-idle-ticks"]
        return ["--key", "host", *windows, *ticks, "--repartition", "always" if self.routed else "auto"]

    @property
    def settings(self):
        return (
            Settings(key="host", window=300.0, grace=1.0, least_silence=2.0) if self.windows else Settings(key="host")
        )


MODES = {
    "events": Mode(),
    "windows": Mode(windows=True),
    "ticks": Mode(windows=True, ticks=True),
    "repartition": Mode(windows=True, ticks=True, routed=True),
}


def three_nodes():
    return local.running(*(local.free_port() for _ in range(3)), settings=local.IMPATIENT | QUICK_FAILOVER, brief=True)


def trial(nodes, logs, seed, faults, modes, *, break_commit=False, enough=None):
    return Trial(nodes, logs.name, modes).run(logs, seed, faults, break_commit, enough or Event())


class Trial:
    def __init__(self, nodes, topic, modes):
        self.nodes, self.topic, self.brokers = nodes, topic, ",".join(node.address for node in nodes)
        self.topics, self.groups = Topics(Cluster(self.brokers)), {f"{topic}.{mode}": mode for mode in modes}
        self.offsets = cache(partial(offsets.GroupOffsets, self.topics.cluster, settled=False))
        self.pools, self.faults = [], Counter()

    def run(self, logs, seed, faults, break_commit, enough):
        self.topics.ensure(self.topic, PARTITIONS)
        isowatch("demo", "--seconds", 1, *ANY_PORT)  # or every worker would compile the kernels
        rng, stop, deck = random.Random(seed), Event(), []
        lulls = any(MODES[mode].ticks for mode in self.groups.values())
        with ExitStack() as stack:
            traffic = stack.enter_context(ThreadPoolExecutor()).submit(
                load.generate, self.brokers, self.topic, seed, lulls, stop
            )
            stack.callback(stop.set)
            for group, mode in self.groups.items():
                # The verdict needs every tick that was ever recorded.
                self.topics.ensure(
                    f"{group}.state", 4, {"cleanup.policy": "compact", "min.compaction.lag.ms": str(10**9)}
                )
                pool = WorkerPool(self._arguments(group, MODES[mode]), logs, mode, broken=break_commit)
                self.pools.append(stack.enter_context(closing(pool)))
                for _ in range(WORKERS):
                    pool.join()
            while self.faults.total() < faults and not enough.is_set():
                self._await_progress()
                time.sleep(rng.uniform(0, 1))
                deck = deck or rng.sample(FAULTS, len(FAULTS))
                self._apply(deck.pop(), rng.random())
            stop.set()
            traffic.result()
            self._drain()
        return [self._verdict(group, mode) for group, mode in self.groups.items()]

    def _arguments(self, group, mode):
        where = [
            "--brokers",
            self.brokers,
            "--topic",
            self.topic,
            "--group",
            group,
            "--alerts-topic",
            f"{group}.alerts",
        ]
        return ["run", *where, "--from", "beginning", *mode.flags]

    def _apply(self, fault, chance):
        if fault == "leave" and len(self.pools[0].workers) < WORKERS:
            fault = "join"
        elif fault == "join" and len(self.pools[0].workers) > WORKERS:
            fault = "leave"
        self.faults[fault] += 1
        print(f"Fault {self.faults.total()}: {fault}", flush=True)
        victims = {pool: pool.pick(chance) for pool in self.pools}
        for pool, worker in victims.items():
            match fault:
                case "kill -9":
                    pool.kill(worker)
                    pool.join()
                case "leave":
                    pool.leave(worker)
                case "join":
                    pool.join()
                case "SIGSTOP":
                    worker.send_signal(signal.SIGSTOP)
        if fault == "SIGSTOP":
            time.sleep(SESSION_SECONDS + 0.5 + 3 * chance)
            for worker in victims.values():
                worker.send_signal(signal.SIGCONT)
        elif fault == "broker restart":
            node = self.nodes[int(chance * len(self.nodes))]
            node.kill()
            node.start()
            node.await_start()

    def _watched(self, group):
        return f"{group}.repartition" if MODES[self.groups[group]].routed else self.topic

    def _done(self, group, topic):
        found = self.offsets(group).of(topic, range(PARTITIONS))
        return [found[partition].offset if partition in found else 0 for partition in range(PARTITIONS)]

    def _until(self, condition):
        def holds():
            for pool in self.pools:
                pool.check()
            with suppress(KafkaException):
                return condition()

        return eventually(holds, 300)

    def _await_progress(self):
        """So that each fault meets groups that are at work."""

        def totals():
            return [sum(self._done(group, self._watched(group))) for group in self.groups]

        before = self._until(totals)
        self._until(lambda: all(map(gt, totals(), before)))

    def _await_end(self, group, topic):
        ends = self._until(lambda: offsets.ends(self.topics.admin, topic, range(PARTITIONS)))
        self._until(lambda: all(done >= ends[p] for p, done in enumerate(self._done(group, topic))))

    def _drain(self):
        for group, mode in self.groups.items():
            if MODES[mode].routed:
                self._await_end(f"{group}.router", self.topic)
            self._await_end(group, self._watched(group))
        for pool in self.pools:
            for worker in list(pool.workers):
                pool.leave(worker)

    def _verdict(self, group, name):
        mode, got, ticks = (
            MODES[name],
            verdict.published(self.brokers, group),
            verdict.recorded_ticks(self.brokers, group),
        )
        routing = {}
        if mode.ticks:
            watched = self._watched(group)
            messages = read_all(self.brokers, watched)
            expected = verdict.replayed(messages, ticks, mode.settings, self.topic, group, watched, PARTITIONS)
            routing = self._routing_differences(messages) if mode.routed else {}
        else:
            isowatch(*self._arguments(f"{group}.calm", mode), "--exit-at-end", *ANY_PORT)
            expected = verdict.renamed(verdict.published(self.brokers, f"{group}.calm"), like=got)
        found = verdict.differences(got, expected) | routing
        return verdict.Verdict(name, self.faults, len(got.alerts), len(got.dead), sum(map(len, ticks.values())), found)

    def _routing_differences(self, routed):
        copies = Counter((*origin[:2], message.value()) for message in routed if (origin := envelope.origin(message)))
        originals = Counter((m.partition(), m.offset(), m.value()) for m in read_all(self.brokers, self.topic))
        return {"records lost": (originals - copies).total(), "records extra": (copies - originals).total()}
