"""The commands that take a file."""

from pathlib import Path
from typing import Any

import click

from stream.cli import options
from stream.cli.detection_flags import detection
from stream.cli.flags import config, option
from stream.cli.launch import launch

OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", required=False)
@detection
@option("--alerts", type=OUTPUT, help="Write the alerts here as JSON Lines, instead of printing them.")
@option("--scores", type=OUTPUT, help="Write the score of every event or window here as CSV.")
@option("--flagged", type=OUTPUT, help="Write every anomalous event or window here, explained, as JSON Lines.")
@option("--report", type=OUTPUT, help="Write a report with charts here, as one HTML file that opens offline.")
@option("--label", metavar="FIELD", help="Measure accuracy against this field, which no model sees: 0/1 or true/false.")
@option(
    "--top", type=click.IntRange(0, 10_000), default=10, metavar="K", help="List the K highest scores. Default: 10."
)
@options.kafka("A topic to read from its beginning, instead of FILE. Nothing is written to Kafka.", required=False)
@options.registry
@options.memory_limit
@config
def replay(**flags: Any) -> None:
    """Show the alerts that a file or a topic's history raises.

    FILE is CSV, JSON Lines, Parquet or an agent's records, or - for standard input.
    The alerts are those that `run` would publish.
    """
    launch("replay", flags)


@click.command()
@click.argument("file")
@options.kafka("The topic to publish to. It is created if absent.")
@option(
    "--key",
    joins=True,
    metavar="FIELD",
    help="The field or fields to use as message key, so that a key keeps to one partition.",
)
@option("--partitions", type=click.IntRange(1), default=1, show_default=True, metavar="N", help="For a new topic.")
@config
def send(**flags: Any) -> None:
    """Publish a file's records as JSON events.

    FILE is CSV, JSON Lines or Parquet, or - for standard input.
    """
    launch("send", flags)


@click.command()
@click.argument("file", required=False)
@detection
@options.kafka("A topic to look at, instead of FILE. Nothing is written to Kafka.", required=False)
@options.registry
@config
def init(**flags: Any) -> None:
    """Print a config, with the role that each field is given.

    FILE is CSV, JSON Lines or Parquet, or - for standard input. Save the output, and pass it to --config.
    """
    launch("init", flags)


COMMANDS = (replay, send, init)
