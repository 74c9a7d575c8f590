"""isowatch alerts"""

from threading import Event
from typing import Any

from stream.cli.signals import stop_on_signals
from stream.kafka.cluster import Cluster
from stream.kafka.reader import Reader
from stream.kafka.topics import Topics
from stream.sinks.selection import Filter, Selection
from stream.telemetry import terminal

EVERYTHING = Filter()


def main(brokers: str, topic: str, kafka: dict[str, str], only: dict[str, Any], start: str, exit_at_end: bool) -> None:
    stop, cluster = stop_on_signals(), Cluster(brokers, kafka)
    reader = Reader(cluster, topic, Topics(cluster).partitions(topic), from_beginning=start == "beginning")
    terminal.say(f"Alerts read: {follow(reader, stop, Filter(**only), exit_at_end=exit_at_end):,}")


def follow(reader: Reader, stop: Event, wanted: Filter = EVERYTHING, *, exit_at_end: bool = False) -> int:
    """Print alerts as they come. Returns their count."""
    shown, selection = 0, Selection(wanted)
    for batch in reader.batches(stop, exit_at_end=exit_at_end):
        for published in selection.of(batch):
            terminal.show(published.alert)
            shown += 1
    return shown
