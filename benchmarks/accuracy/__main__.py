"""Accuracy and speed of the default, of the default less each part, of each detector alone, and of the peers.

DATA_FOLDER has a folder for each suite, of Parquet files that hold `timestamp`, the fields, `label` and `scored`.
Name ROWS to measure only those.
"""

import multiprocessing
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import click
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.cases import CUT, CUT_CASES, Case
from benchmarks.accuracy.contenders import CONTENDERS, PEERS, SLOW
from benchmarks.accuracy.measures import SUITES, Result
from benchmarks.harness import table

WARM_UP_ROWS = 1200


class Task(NamedTuple):
    name: str
    cut: bool
    path: Path


class Done(NamedTuple):
    suite: str
    results: list[Result]  # for each threshold tried
    cpu_seconds: float


def warm_up(name: str, path: Path) -> None:
    """So that imports and loading kernels do not count against a row's speed."""
    case = Case(path, cut=True)
    case.events = case.events.slice(0, WARM_UP_ROWS)
    CONTENDERS[name](case)


def perform(task: Task) -> Done:
    case = Case(task.path, task.cut)
    scores, pagings, seconds = CONTENDERS[task.name](case)
    return Done(task.path.parent.name, [Result(case.labels, case.scored, scores, pages) for pages in pagings], seconds)


def figures(suites: Sequence[str], done: list[Done]) -> Iterator[object]:
    for suite in suites:
        by_threshold = list(zip(*(case.results for case in done if case.suite == suite), strict=True))
        for name, measure in SUITES[suite].items():
            yield f"{max(map(measure, by_threshold)):.{1 if name == 'NAB' else 3}f}"
    yield sum(len(case.results[0].scores) for case in done) / sum(case.cpu_seconds for case in done)


@click.command(help=__doc__)
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("rows", nargs=-1, type=click.Choice(list(CONTENDERS)), metavar="[ROWS]...")
@click.option("--suite", "chosen", multiple=True, type=click.Choice(list(SUITES)), help="Default: all that are there.")
@click.option("--whole", is_flag=True, help=f"Give all data to the slow rows too: {', '.join(SLOW)}.")
def main(data_folder: Path, rows: tuple[str, ...], chosen: tuple[str, ...], whole: bool) -> None:
    files = {suite: found for suite in chosen or SUITES if (found := sorted((data_folder / suite).glob("*.parquet")))}
    if not files:
        raise click.UsageError(f"{data_folder} has no Parquet files under {', '.join(chosen or SUITES)}.")
    names = rows or tuple(CONTENDERS)
    slow = [] if whole else [name for name in names if name in SLOW]
    lines = [(name, False) for name in names if name not in slow]
    lines += [(name, True) for name in ("default", *slow) if slow]
    plan = [
        [Task(name, cut, path) for paths in files.values() for path in paths[:: CUT_CASES if cut else 1]]
        for name, cut in lines
    ]
    notes = ["`no-NAME` is the default without that detector.", PEERS]
    notes += [f"† On a part of the data, to save time: {CUT}. Compare these rows only with each other."] * bool(slow)

    threadpool_limits(1)
    for name, _ in lines:
        warm_up(name, plan[0][0].path)
    with multiprocessing.get_context("fork").Pool() as pool:  # forked, so that the workers start warm
        done = pool.imap(perform, (task for tasks in plan for task in tasks))
        table(
            "Accuracy and speed",
            ("Detectors", *(f"{suite}: {name}" for suite in files for name in SUITES[suite]), "Rows per CPU second"),
            (
                (f"`{name}`{' †' * cut}", *figures(list(files), list(islice(done, len(tasks)))))
                for (name, cut), tasks in zip(lines, plan, strict=True)
            ),
            "\n\n".join(notes),
        )


if __name__ == "__main__":
    main()
