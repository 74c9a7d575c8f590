"""Hurts workers and brokers at random, under load, and checks that no alert shows a trace of it.

SIGTERM ends the faults early, and gives the verdict so far.
"""

import sys
import tempfile
from pathlib import Path

import click

from stream.cli.signals import stop_on_signals
from tests.chaos.trial import MODES, three_nodes, trial


@click.command(help=__doc__)
@click.option("--seed", default=1, show_default=True, help="Picks the events and the faults.")
@click.option("--faults", default=200, show_default=True, help="For each mode.")
@click.option("--mode", "modes", type=click.Choice(list(MODES)), multiple=True, help="Default: all, side by side.")
@click.option("--break-commit", is_flag=True, help="Publish one batch outside its transaction. The check must fail.")
def main(seed, faults, modes, break_commit):
    logs = Path(tempfile.mkdtemp(prefix="isowatch-chaos-"))
    print(f"The workers' logs are in {logs}", flush=True)
    with three_nodes() as nodes:
        verdicts = trial(
            nodes, logs, seed, faults, modes or list(MODES), break_commit=break_commit, enough=stop_on_signals()
        )
    for verdict in verdicts:
        print(verdict)
    sys.exit(not all(verdict.passed for verdict in verdicts))


main()
