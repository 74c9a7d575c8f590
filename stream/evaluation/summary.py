"""The evaluation in words, for the terminal and the report."""

import math

from stream.alerts.wording import duration, rounded
from stream.evaluation.accuracy import Accuracy
from stream.evaluation.top import Entry, Top
from stream.formats.times import iso

BUDGET_HEADINGS = ("Budget", "Pages", "Caught", "False a day", "Time to detect")
ESTIMATE = "An estimate: it keeps these scores, and does not group storms. Replay with --budget to be sure."


def number(value: float | None) -> str:
    """Three digits, or all those before the point."""
    if value is None or not math.isfinite(value):
        return "n/a"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def figures(accuracy: Accuracy, top: int) -> dict[str, str]:
    found, catch = {}, accuracy.catch
    if ranking := accuracy.ranking:
        found = {"ROC AUC": f"{ranking.roc_auc:.3f}", "Average precision": f"{ranking.average_precision:.3f}"}
    found |= {f"Precision in top {size:,}": f"{share:.3f}" for size, share in accuracy.precisions(top).items()}
    return found | {
        "Incidents caught": f"{catch.caught:,} of {accuracy.incidents:,}",
        "False pages": f"{catch.false_pages:,} of {catch.pages:,}",
        "False pages a day": number(accuracy.false_a_day(catch)),
        "Median time to detect": _delay(catch.median_delay),
    }


def caveats(accuracy: Accuracy) -> list[str]:
    counts = {
        "True incidents flagged while an earlier alert was open, and not counted as caught": accuracy.absorbed,
        "Pages for a silence or a storm, which labels cannot judge": accuracy.other_pages,
        "Labelled rows that came during warm-up, and are left out": accuracy.unscored_labels,
    }
    unranked = [] if accuracy.ranking else ["ROC AUC and precision need scored rows both with and without the label."]
    return unranked + [f"{what}: {count:,}." for what, count in counts.items() if count]


def budget_rows(accuracy: Accuracy) -> list[tuple[str, ...]]:
    return [
        (budget, f"{c.pages:,}", f"{c.caught:,}", number(accuracy.false_a_day(c)), _delay(c.median_delay))
        for budget, c in accuracy.budgets.items()
    ]


def oddest(entry: Entry) -> str:
    if not (odd := entry.oddest):
        return "every number is in its usual range"
    margin = max(odd.high - odd.low, abs(odd.value - odd.low) / 1000)
    value, low, high = (f"{rounded(each, margin):.15g}" for each in (odd.value, odd.low, odd.high))
    return f"{odd.name} is {value}, usually {low}" + f" to {high}" * (high != low)


def accuracy_lines(accuracy: Accuracy, top: int) -> list[str]:
    return [
        f"Labels:    {accuracy.confusion.labelled:,} of {sum(accuracy.confusion):,} scored rows",
        *(f"  {name + ':':<28}{figure}" for name, figure in figures(accuracy, top).items()),
        *(f"  {caveat}" for caveat in caveats(accuracy)),
        f"Other budgets. {ESTIMATE}",
        *("  {:<8}{:>8}{:>8}{:>13}{:>16}".format(*row) for row in (BUDGET_HEADINGS, *budget_rows(accuracy))),
    ]


def top_lines(top: Top) -> list[str]:
    lines = [
        f"{e.score:>8.2f}  {iso(e.time)}  offset {e.offset}{f' of partition {e.partition}' if e.partition else ''}  "
        f"{f'{e.key}: ' if e.key else ''}{oddest(e)}"
        for e in top.entries
    ]
    return ["Highest scores:", *lines] if lines else []


def _delay(seconds: float | None) -> str:
    return "n/a" if seconds is None else duration(seconds)
