"""Accuracy on labelled data, with default settings and without the labels.

DATA_FOLDER has a folder for each suite, of Parquet files that hold `timestamp`, the fields, `label` and `scored`.
Series are measured as a fleet, the keys of one topic, and alone, one to a topic.

A contender is `default`, `river`, `scikit-learn`, or any value of --detectors, such as `extremes,jumps`.
Those two peers, `hst`, `lof` and `ocsvm` are slow, and run only when they are named.
"""

import os
from pathlib import Path

import click

from benchmarks.accuracy import sensitivity
from benchmarks.accuracy.contenders import PEERS, PEERS_METHOD, USUAL, contender
from benchmarks.accuracy.suites import OF_SERIES, SUITES, Run, measured, written
from benchmarks.harness import table

WAYS = ("fleet", "alone")


@click.command(help=__doc__)
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, metavar="[CONTENDERS]...")
@click.option("--suite", "suites", multiple=True, type=click.Choice(list(SUITES)), help="Default: all that are there.")
@click.option("--only", type=click.Choice(WAYS), help="Measure series one way. Default: both.")
@click.option("--sensitivity", "moving", is_flag=True, help="Move each member of Tuning by 30% either way.")
@click.option(
    "--member",
    "members",
    multiple=True,
    type=click.Choice(list(sensitivity.MEMBERS)),
    metavar="NAME",
    help="Move only this one.",
)
@click.option("--jobs", type=click.IntRange(1), default=os.cpu_count(), help="Processes. Default: one for each core.")
def main(
    data_folder: Path,
    names: tuple[str, ...],
    suites: tuple[str, ...],
    only: str | None,
    moving: bool,
    members: tuple[str, ...],
    jobs: int,
) -> None:
    there = [suite for suite in dict.fromkeys(suites or SUITES) if any((data_folder / suite).glob("*.parquet"))]
    if missing := [suite for suite in suites or (() if there else SUITES) if suite not in there]:
        raise click.UsageError(f"{data_folder} has no Parquet files under {', '.join(missing)}.")
    runs = [Run(data_folder / suite, way) for way in WAYS for suite in there if suite in OF_SERIES]
    runs = [run for run in runs if only in (None, run.way)]
    runs += [Run(data_folder / suite, "") for suite in there if suite not in OF_SERIES]
    headings = [heading for run in runs for heading in run.headings]

    if moving or members:
        if names:
            raise click.UsageError("Sensitivity is measured on the default detectors, so name no contenders.")
        changes = sensitivity.rows(members or list(sensitivity.MEMBERS), runs, jobs)
        table("Sensitivity", ("Tuning", *headings), changes, sensitivity.METHOD)
        return
    try:
        contenders = {name: contender(name) for name in names or USUAL}
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    figures = zip(contenders, measured(list(contenders.values()), runs, jobs), strict=True)
    rows = ((f"`{name}`", *(written(*each) for each in found.items())) for name, found in figures)
    table("Accuracy", ("Detectors", *headings), rows, PEERS_METHOD if PEERS.keys() & contenders else "")


if __name__ == "__main__":
    main()
