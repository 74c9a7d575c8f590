"""The commands, their flags and their help."""

import click

from stream.cli.commands import files, live


@click.group(
    commands=[*live.COMMANDS, *files.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="isowatch")
def isowatch() -> None:
    """Find anomalies in a Kafka topic, with no schema, labels or thresholds to supply.

    \b
    See it work:        isowatch demo
    Try it on a file:   isowatch replay events.csv --key host
    Watch a topic:      isowatch run --brokers localhost:9092 --topic metrics --key host
    Read its alerts:    isowatch alerts --brokers localhost:9092 --topic metrics.alerts
    """
