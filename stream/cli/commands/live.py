"""The commands that follow a topic."""

from typing import Any

import click

from stream.cli import options
from stream.cli.launch import launch
from stream.cli.options import option


@click.command()
@option(
    "--seconds", type=click.FloatRange(0, min_open=True), metavar="N", help="Stop after this long. Default: at Ctrl-C."
)
@options.listen
@options.config
def demo(**flags: Any) -> None:
    """Watch a simulated fleet with planted faults. Needs no Kafka."""
    launch("demo", flags)


@click.command()
@options.kafka("The topic of JSON events to watch.")
@options.detection
@option("--group", metavar="NAME", help="Names this detector and its consumer group. Default: isowatch.TOPIC.")
@option("--alerts-topic", metavar="TOPIC", help="Where alerts go. Default: TOPIC.alerts.")
@option("--dead-topic", metavar="TOPIC", help="Where unreadable records go. Default: GROUP.dead.")
@options.start("now", "Where a new group starts to alert. With `now` it first learns from recent history.")
@option("--exit-at-end", is_flag=True, help="Stop once everything that was there at the start is done.")
@options.listen
@options.config
def run(**flags: Any) -> None:
    """Watch a topic and publish alerts to another.

    Runs until SIGTERM or Ctrl-C. To share the partitions, start more workers with the same --group.
    """
    launch("run", flags)


@click.command()
@options.kafka("The alert topic, such as metrics.alerts.")
@options.start("beginning", "The first alert to show.")
@option("--exit-at-end", is_flag=True, help="Stop after the alerts that were there at the start.")
@options.config
def alerts(**flags: Any) -> None:
    """Follow an alert topic: as text on a terminal, else as JSON Lines."""
    launch("alerts", flags)


COMMANDS = (demo, run, alerts)
