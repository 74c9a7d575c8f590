"""isowatch demo"""

import time
from functools import partial
from itertools import repeat
from threading import Event, Timer

from stream.cli.alerts import follow
from stream.cli.fleet import Fleet
from stream.cli.signals import alongside, stop_on_signals
from stream.config.settings import Settings
from stream.kafka.cluster import Cluster
from stream.kafka.embedded import PARTITIONS, embedded_cluster
from stream.kafka.feed import Feed
from stream.kafka.job import Job
from stream.kafka.member import Member
from stream.kafka.publisher import Transactional
from stream.kafka.reader import Reader
from stream.kafka.sender import Sender
from stream.kafka.state.metadata import GroupMetadata
from stream.kafka.state.store import MemoryStore
from stream.kafka.worker import Worker
from stream.telemetry import terminal
from stream.telemetry.monitor import Monitor
from stream.web.server import serving

# The fleet's clock is not the wall clock, so idle time says nothing about it.
JOB = Job("fleet", "isowatch.fleet", Settings(key="host"), "fleet.alerts", "isowatch.fleet.dead", ticks=False)
METADATA = GroupMetadata(group=JOB.group, topic=JOB.topic, partitions=1, starts=[0])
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
    ):
        terminal.say(
            "A simulated fleet reports to an embedded broker, on a fast clock. Faults are planted as it runs.", "bold"
        )
        terminal.say("The demo is not durable: all is lost when it stops.")
        terminal.say(f"See what it sees on the status page: {address}", "bold")
        reader = Reader(cluster, JOB.alerts_topic, PARTITIONS, from_beginning=True)
        join = partial(Member, cluster, JOB.group, JOB.topic)
        worker = Worker(Feed(cluster, JOB, METADATA), MemoryStore(), Transactional(cluster, JOB.group), join, monitor)
        alongside([partial(_report, cluster, monitor, stop), partial(follow, reader, stop)], worker.run, stop)
    terminal.summarise(monitor)


def _report(cluster: Cluster, monitor: Monitor, stop: Event) -> None:
    fleet, sender = Fleet(time.time()), Sender(cluster, JOB.topic)
    sender.send(fleet.history(), repeat("fleet"))  # one key, so one partition, and alerts come in order
    terminal.say("Learning what is normal. The first start also compiles the kernels, which takes some seconds.")
    while not stop.wait(1 / STEPS_PER_SECOND):
        if monitor.totals.events >= sender.sent - 1000:  # the fleet waits while the worker compiles
            events, planted = fleet.step()
            if planted:
                terminal.say(f"Planted: {planted}", "magenta")
            sender.send(events, repeat("fleet"))
    sender.finish()
