"""Sends the demo's fleet to a real broker, in real time. Usage: python -m stream.traffic BROKERS TOPIC"""

import sys
import time
from itertools import repeat

import click

from stream.cli.fleet import Fleet
from stream.cli.signals import stop_on_signals
from stream.errors import Failure
from stream.kafka.cluster import Cluster
from stream.kafka.sender import Sender
from stream.kafka.topics import Topics
from stream.telemetry import terminal

INTERVAL = 2.0  # seconds between a host's reports, which makes a fault every 160


@click.command()
@click.argument("brokers")
@click.argument("topic")
def main(brokers: str, topic: str) -> None:
    """Send a simulated fleet's reports to TOPIC, with planted faults. A new topic first gets some history."""
    stop, cluster = stop_on_signals(), Cluster(brokers)
    topics = Topics(cluster)
    is_new = topic not in topics.visible()
    topics.ensure(topic)
    fleet, sender = Fleet(time.time(), INTERVAL), Sender(cluster, topic)
    history = fleet.history()
    sender.send(history if is_new else [], repeat("fleet"))
    while not stop.wait(fleet.start + fleet.reports * INTERVAL - time.time()):
        events, planted = fleet.step()
        if planted:
            terminal.say(f"Planted: {planted}", "magenta")
        sender.send(events, repeat("fleet"))
    sender.finish()


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"Error: {failure}")
