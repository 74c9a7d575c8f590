"""How well pages and scores match labels. Rows that are not `scored` count neither way."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from detectors.arrays import Flags, Floats, Ints

FALSE_PAGE = 0.11  # what it costs in NAB's standard profile, where a miss costs 1 and the earliest page earns 1
SLACK = 5  # rows either side of an incident in which a page still catches it


class Result(NamedTuple):
    """Of one detector on one case."""

    labels: Ints
    scored: Flags
    scores: Floats  # NaN for a row that was given none
    pages: Ints  # rows, in order

    @property
    def incidents(self) -> list[range]:
        runs = ((label, list(rows)) for label, rows in groupby(range(len(self.labels)), self.labels.item))
        return [range(rows[0], rows[-1] + 1) for label, rows in runs if label and self.scored[rows[-1]]]

    @property
    def counted_pages(self) -> Ints:
        counted: Ints = self.pages[self.scored[self.pages]]
        return counted


def nab(results: Sequence[Result]) -> float:
    """The standard profile (Lavin and Ahmad 2015), on which silence scores 0 and perfection 100."""
    earned, possible = 0.0, 0
    for result in results:
        pages, windows = result.counted_pages.tolist(), result.incidents
        possible += 2 * len(windows)
        for window in windows:
            if inside := [page for page in pages if page in window]:
                earned += 1 + _sigmoid((inside[0] - window.stop) / len(window)) / _sigmoid(-1)
        for page in pages:
            last = next((window for window in reversed(windows) if window.start <= page), None)
            if last is None:
                earned -= FALSE_PAGE
            elif page not in last:  # a page that only just misses a window is partly forgiven
                earned += FALSE_PAGE * _sigmoid((page - last[-1]) / max(len(last) - 1, 1))
    return 100 * earned / possible if possible else np.nan


def _sigmoid(windows_past_the_end: float) -> float:
    return -1.0 if windows_past_the_end > 3 else -float(np.tanh(2.5 * windows_past_the_end))


def f1(results: Sequence[Result]) -> float:
    """Of incidents caught against pages sent. A page catches one incident at most, and a repeat is a false page."""
    caught = chances = 0
    for result in results:
        pages, incidents, used = result.counted_pages, result.incidents, 0
        chances += len(pages) + len(incidents)
        for incident in incidents:
            used = max(used, int(pages.searchsorted(incident.start - SLACK)))
            if used < len(pages) and pages[used] < incident.stop + SLACK:
                caught, used = caught + 1, used + 1
    return 2 * caught / chances if chances else np.nan


def _counts_by_threshold(result: Result) -> tuple[Ints, Ints]:
    """The true and false positives at each distinct score, from the highest down. No score ranks lowest."""
    scores, positive = np.nan_to_num(result.scores, nan=-np.inf)[result.scored], result.labels[result.scored] > 0
    _, levels = np.unique(-scores, return_inverse=True)
    true = np.bincount(levels[positive], minlength=levels.max() + 1).cumsum()
    return true, np.bincount(levels).cumsum() - true


def _mean_over_cases(measure: Callable[[Ints, Ints], float]) -> Callable[[Sequence[Result]], float]:
    return lambda results: float(np.mean([measure(*_counts_by_threshold(result)) for result in results]))


@_mean_over_cases
def auc(true: Ints, false: Ints) -> float:
    return float(np.trapezoid(np.r_[0, true / true[-1]], np.r_[0, false / false[-1]]))


@_mean_over_cases
def average_precision(true: Ints, false: Ints) -> float:
    return float(np.diff(true, prepend=0) @ (true / (true + false)) / true[-1])


@_mean_over_cases
def false_at_99_recall(true: Ints, false: Ints) -> float:
    return float(false[true / true[-1] >= 0.99][0] / false[-1])
