"""isowatch demo"""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from threading import Event, Timer
from typing import Any

from stream.cli.alerts import follow
from stream.cli.signals import stop_on_signals
from stream.fleet import Fleet
from stream.kafka.cluster import Cluster
from stream.kafka.embedded import PARTITIONS, embedded_cluster
from stream.kafka.job import Job
from stream.kafka.reader import Reader
from stream.kafka.sender import Sender
from stream.kafka.worker import Worker
from stream.observe import terminal
from stream.observe.monitor import Monitor
from stream.observe.server import serving
from stream.settings import Settings

JOB = Job(
    "fleet", 1, "isowatch.fleet", "fleet.alerts", "isowatch.fleet.dead", Settings(key="host"), from_beginning=True
)
STEPS_PER_SECOND = 20


def main(seconds: float | None, listen: tuple[str, int]) -> None:
    stop, monitor = stop_on_signals(), Monitor()
    if seconds:
        timer = Timer(seconds, stop.set)
        timer.daemon = True
        timer.start()
    with (
        serving(*listen, monitor) as address,
        embedded_cluster(JOB.topic, JOB.alerts_topic, JOB.dead_topic) as cluster,
        ThreadPoolExecutor() as threads,
    ):
        terminal.say(
            "A simulated fleet reports to an embedded broker, on a fast clock. Faults are planted as it runs.", "bold"
        )
        terminal.say(f"The demo is not durable: all is lost when it stops. Metrics are at {address}/metrics")
        reader = Reader(cluster, JOB.alerts_topic, PARTITIONS, from_beginning=True)
        tasks: list[Future[Any]] = [
            threads.submit(_report, cluster, monitor, stop),
            threads.submit(follow, reader, stop),
        ]
        for task in tasks:
            task.add_done_callback(lambda _: stop.set())
        try:
            Worker(cluster, JOB, monitor).run(stop)
        finally:
            stop.set()
        for task in tasks:
            task.result()
    terminal.summarise(monitor)


def _report(cluster: Cluster, monitor: Monitor, stop: Event) -> None:
    fleet, sender = Fleet(time.time()), Sender(cluster, JOB.topic)
    sender.send(fleet.history(), repeat("fleet"))  # one key, so one partition, and alerts come in order
    terminal.say("Learning what is normal. The first start also compiles the kernels, which takes some seconds.")
    while not stop.wait(1 / STEPS_PER_SECOND):
        if monitor.events >= sender.sent - 1000:  # the fleet waits while the worker compiles
            events, planted = fleet.step()
            if planted:
                terminal.say(f"Planted: {planted}", "magenta")
            sender.send(events, repeat("fleet"))
    sender.finish()
