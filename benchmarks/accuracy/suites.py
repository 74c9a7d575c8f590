"""The columns of the tables, and how a contender's figures in them are measured."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.accuracy import measures
from benchmarks.accuracy.contenders import Contender
from benchmarks.accuracy.measures import Result
from benchmarks.accuracy.topics import topics

WARM_UP_ROWS = 1200

SUITES: dict[str, dict[str, Callable[[Sequence[Result]], float]]] = {
    "metrics": {"NAB": measures.nab},
    "servers": {"F1": measures.f1},
    "kpis": {"F1": measures.f1},
    "cloud": {"F1": measures.f1},
    "events": {"AUC": measures.auc, "AP": measures.average_precision},
    "intrusions": {"AUC": measures.auc, "FPR at 99% recall": measures.false_at_99_recall},
    "cards": {"AP": measures.average_precision},
    "payments": {"AP": measures.average_precision},
}
OF_SERIES = ("metrics", "servers", "kpis", "cloud")


class Run(NamedTuple):
    folder: Path  # named for its suite
    way: str  # "fleet" or "alone" for series, and else empty

    @property
    def headings(self) -> list[str]:
        return [f"{self.folder.name} {self.way}".strip() + f": {name}" for name in SUITES[self.folder.name]]


def measured(contenders: Sequence[Contender], runs: Sequence[Run], jobs: int) -> Iterator[dict[str, float]]:
    """Each contender's figures by heading, as soon as they are known."""
    threadpool_limits(1)
    first, *_ = [topics(run.folder, run.way == "fleet")[0] for run in runs]
    contenders[0](replace(first, events=first.events.slice(0, WARM_UP_ROWS), files=first.files[:WARM_UP_ROWS]))
    with multiprocessing.get_context("fork").Pool(jobs) as pool:  # forked, so the data and kernels are loaded once
        done = pool.imap(_figures, [(contender, run) for contender in contenders for run in runs])
        for _contender in contenders:
            yield {heading: figure for figures in islice(done, len(runs)) for heading, figure in figures.items()}


def _figures(task: tuple[Contender, Run]) -> dict[str, float]:
    contender, run = task
    files = [file for topic in topics(run.folder, run.way == "fleet") for file in topic.results(contender(topic))]
    by_threshold = list(zip(*files, strict=True))
    best = (max(map(measure, by_threshold)) for measure in SUITES[run.folder.name].values())
    return dict(zip(run.headings, best, strict=True))


def written(heading: str, figure: float, sign: str = "") -> str:
    return f"{figure:{sign}.{1 if heading.endswith('NAB') else 3}f}"
