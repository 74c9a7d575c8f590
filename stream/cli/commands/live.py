"""The commands that follow a topic."""

from importlib.resources import files
from typing import Any

import click

from stream.cli import options
from stream.cli.detection_flags import detection
from stream.cli.flags import config, option, together
from stream.cli.launch import launch


@click.command()
@option(
    "--seconds", type=click.FloatRange(0, min_open=True), metavar="N", help="Stop after this long. Default: at Ctrl-C."
)
@options.listen
@config
def demo(**flags: Any) -> None:
    """Watch a simulated fleet with planted faults. Needs no Kafka."""
    launch("demo", flags)


group = together(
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
@detection
@group
@options.memory_limit
@options.start("now", "Where a new group starts to alert. With `now` it first learns from recent history.")
@option("--relearn", is_flag=True, help="If the stored models cannot be kept, drop them and learn from history.")
@option("--no-idle-ticks", is_flag=True, help="Only events move the clock, so a wholly silent partition never alerts.")
@option("--dry-run", is_flag=True, help="Print the alerts. Joins no group and writes nothing to Kafka.")
@option("--exit-at-end", is_flag=True, help="Stop once everything that was there at the start is done.")
@options.listen
@config
def run(**flags: Any) -> None:
    """Watch a topic and publish alerts to another.

    Runs until SIGTERM or Ctrl-C. To share the partitions, start more workers with the same --group.
    """
    launch("run", flags)


@click.command()
@options.kafka("The topic of events to watch.")
@options.registry
@detection
@group
@options.memory_limit
@config
def check(**flags: Any) -> None:
    """List the topics and permissions that `run` lacks, as commands for an administrator.

    Give it the flags or the config of `run`. Exits with 1 if `run` could not start.
    """
    launch("check", flags)


def _print_schema(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        click.echo(files("stream").joinpath("alert.schema.json").read_text(), nl=False)
        context.exit()


@click.command()
@options.kafka("The alert topic, such as metrics.alerts.")
@options.alert_filters
@options.start(None, "The first alert. Default: beginning. A forwarder goes on where it stopped; a new one starts now.")
@option("--exit-at-end", is_flag=True, help="Stop after the alerts that were there at the start.")
@options.forwarding
@click.option(
    "--schema", is_flag=True, is_eager=True, expose_value=False, callback=_print_schema, help="Print the JSON Schema."
)
@config
def alerts(severity: str | None, keys: tuple[str, ...], status: str | None, start: str | None, **flags: Any) -> None:
    """Follow an alert topic, or forward it to Alertmanager or a webhook.

    Alerts are printed as text on a terminal, else as JSON Lines. They are forwarded at least once, across restarts.
    """
    only = {"keys": keys, "status": status}
    if flags["alertmanager"] or flags["webhook"]:
        launch("forward", flags | {"only": only | {"least_severity": severity or "warning"}, "start": start or "now"})
    else:
        flags = {name: flags[name] for name in ("brokers", "topic", "kafka", "exit_at_end")}
        launch("alerts", flags | {"only": only | {"least_severity": severity or "info"}, "start": start or "beginning"})


COMMANDS = (demo, run, check, alerts)
