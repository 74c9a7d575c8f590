"""How far each figure moves when one member of `Tuning` does."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial

from benchmarks.accuracy.contenders import tuned
from benchmarks.accuracy.suites import Run, measured, written
from detectors.tuning import TUNING

MEMBERS: dict[str, float] = asdict(TUNING)
SHARES = (-0.3, 0.3)
METHOD = "The first row holds figures and the others changes, of the model on ready arrays and with no drift watch."


def rows(members: Sequence[str], runs: Sequence[Run], jobs: int) -> Iterator[Sequence[str]]:
    moved = {
        f"`{name}` {share:+.0%}": replace(TUNING, **{name: MEMBERS[name] * (1 + share)})
        for name in members
        for share in SHARES
    }
    figures = measured([partial(tuned, tuning) for tuning in (TUNING, *moved.values())], runs, jobs)
    unmoved = next(figures)
    yield "As it is", *(written(*each) for each in unmoved.items())
    changes: dict[str, dict[str, float]] = {heading: {} for heading in unmoved}
    for move, found in zip(moved, figures, strict=True):
        for heading, figure in found.items():
            changes[heading][move] = figure - unmoved[heading]
        yield move, *(written(heading, by_move[move], "+") for heading, by_move in changes.items())
    yield "Largest", *(_largest(*each) for each in changes.items())


def _largest(heading: str, by_move: dict[str, float]) -> str:
    move = max(by_move, key=lambda move: abs(by_move[move]))
    return f"{written(heading, by_move[move], '+')} ({move})"
