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


group = options.together(
    option("--group", metavar="NAME", help="Names this detector and its consumer group. Default: isowatch.TOPIC."),
    option("--alerts-topic", metavar="TOPIC", help="Where alerts go. Default: TOPIC.alerts."),
    option("--flagged-topic", metavar="TOPIC", help="Also publish every anomalous event here, with its explanation."),
    option("--dead-topic", metavar="TOPIC", help="Where unreadable records go. Default: GROUP.dead."),
    option("--state-topic", metavar="TOPIC", help="Where the models are kept. Default: GROUP.state."),
    option(
        "--repartition",
        type=click.Choice(["auto", "always", "never"]),
        default="auto",
        show_default=True,
        help="Whether events first go to a topic that is partitioned by --key. A new group decides from a sample.",
    ),
    option("--repartition-topic", metavar="TOPIC", help="That topic. Default: GROUP.repartition."),
    option(
        "--delivery",
        type=click.Choice(["exactly-once", "at-least-once"]),
        default="exactly-once",
        show_default=True,
        help="Use at-least-once with a service that has no transactions.",
    ),
)


@click.command()
@options.kafka("The topic of events to watch.")
@options.registry
@options.detection
@group
@options.start("now", "Where a new group starts to alert. With `now` it first learns from recent history.")
@option("--relearn", is_flag=True, help="If the stored models cannot be kept, drop them and learn from history.")
@option("--no-idle-ticks", is_flag=True, help="Only events move the clock, so a wholly silent partition never alerts.")
@option("--dry-run", is_flag=True, help="Print the alerts. Joins no group and writes nothing to Kafka.")
@option("--exit-at-end", is_flag=True, help="Stop once everything that was there at the start is done.")
@options.listen
@options.config
def run(**flags: Any) -> None:
    """Watch a topic and publish alerts to another.

    Runs until SIGTERM or Ctrl-C. To share the partitions, start more workers with the same --group.
    """
    launch("run", flags)


@click.command()
@options.kafka("The topic of events to watch.")
@options.registry
@options.detection
@group
@options.config
def check(**flags: Any) -> None:
    """List the topics and permissions that `run` lacks, as commands for an administrator.

    Give it the flags or the config of `run`. Exits with 1 if `run` could not start.
    """
    launch("check", flags)


@click.command()
@options.kafka("The alert topic, such as metrics.alerts.")
@options.start("beginning", "The first alert to show.")
@option("--exit-at-end", is_flag=True, help="Stop after the alerts that were there at the start.")
@options.config
def alerts(**flags: Any) -> None:
    """Follow an alert topic: as text on a terminal, else as JSON Lines."""
    launch("alerts", flags)


COMMANDS = (demo, run, check, alerts)
