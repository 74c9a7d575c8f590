"""The commands and their help."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from stream.cli import options
from stream.cli.options import option

OUTPUT = click.Path(dir_okay=False, path_type=Path)


def _start(command: str, flags: dict[str, Any]) -> None:
    import_module("stream.observe.terminal").start_logging()
    import_module(f"stream.cli.{command}").main(**flags)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="isowatch")
def isowatch() -> None:
    """Find anomalies in a Kafka topic, with no schema, labels or thresholds to supply.

    \b
    See it work:        isowatch demo
    Try it on a file:   isowatch replay events.csv --key host
    Watch a topic:      isowatch run --brokers localhost:9092 --topic metrics --key host
    Read its alerts:    isowatch alerts --brokers localhost:9092 --topic metrics.alerts
    """


@isowatch.command()
@option(
    "--seconds", type=click.FloatRange(0, min_open=True), metavar="N", help="Stop after this long. Default: at Ctrl-C."
)
@options.listen
@options.config
def demo(**flags: Any) -> None:
    """Watch a simulated fleet with planted faults. Needs no Kafka."""
    _start("demo", flags)


@isowatch.command()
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
    _start("run", flags)


@isowatch.command()
@click.argument("file", required=False)
@options.detection
@option("--alerts", type=OUTPUT, help="Write the alerts here as JSON Lines, instead of printing them.")
@option("--scores", type=OUTPUT, help="Write every event's score here as CSV.")
@options.kafka("A topic to read from its beginning, instead of FILE. Nothing is written to Kafka.", required=False)
@options.config
def replay(**flags: Any) -> None:
    """Show the alerts that a file or a topic's history raises.

    FILE is CSV, JSON Lines or Parquet, or - for standard input. The alerts are those that `run` would publish.
    """
    _start("replay", flags)


@isowatch.command()
@click.argument("file")
@options.kafka("The topic to publish to. It is created if absent.")
@option("--key", metavar="FIELD", help="The field to use as message key, which keeps a key's events in one partition.")
@option("--partitions", type=click.IntRange(1), default=1, show_default=True, metavar="N", help="For a new topic.")
@options.config
def send(**flags: Any) -> None:
    """Publish a file's records as JSON events.

    FILE is CSV, JSON Lines or Parquet, or - for standard input.
    """
    _start("send", flags)


@isowatch.command()
@options.kafka("The alert topic, such as metrics.alerts.")
@options.start("beginning", "The first alert to show.")
@option("--exit-at-end", is_flag=True, help="Stop after the alerts that were there at the start.")
@options.config
def alerts(**flags: Any) -> None:
    """Follow an alert topic: as text on a terminal, else as JSON Lines."""
    _start("alerts", flags)
