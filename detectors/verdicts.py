"""What the model made of some consecutive rows."""

import math
from dataclasses import dataclass

import numpy as np

from detectors.arrays import Array, Floats, Ints, Singles, kernel
from detectors.options import Rule
from detectors.scoring.explanations import Blame, Explainer
from detectors.scoring.scorer import readable
from detectors.series.views import Seen

CHUNK = 64  # rows explained at once; each is scored many times over


@dataclass
class Explanation:
    blames: list[Blame]  # the most to blame first
    votes: dict[str, float]  # each detector's own score


@dataclass
class Verdicts:
    start: int  # among the rows that were handed in
    scores: Floats  # NaN while warming up
    threshold: float
    turns: Array  # of incidents.TURN; rows count from `start`
    gaps: Floats  # the usual seconds between the rows of each row's key
    values: Floats  # as they were handed in
    seen: Seen
    usual_codes: dict[int, Ints]
    rules: dict[int, Rule]
    explainer: Explainer
    drifted: bool = False  # found at the last of these rows

    def usual(self, rows: Ints) -> Floats:
        """The expected value and the ends of the usual range (those three, row, field). NaN for a category."""
        seen, usual = self.seen, np.empty((3, len(rows), self.values.shape[1]))
        _usual(
            rows.copy(),
            np.ascontiguousarray(self.values),
            seen.values,
            seen.expected,
            seen.units,
            self.explainer.bands,
            usual,
        )
        for j in self.usual_codes:
            usual[:, :, j] = math.nan
        return usual

    def explain(self, rows: Ints) -> list[Explanation]:
        return [found for start in range(0, len(rows), CHUNK) for found in self._explain(rows[start : start + CHUNK])]

    def _explain(self, rows: Ints) -> list[Explanation]:
        if not len(self.explainer.scorer.on_residuals):  # during warm-up, only a hard limit pages
            return [Explanation(self._breaches(row), {}) for row in rows.tolist()]
        seen = self.seen[rows]
        votes = {
            name: readable(v.clip(0)).tolist() for name, v in self.explainer.scorer.score(seen, mild=True).votes.items()
        }
        return [
            Explanation(
                self._breaches(row) or [self._in_users_terms(row, blame) for blame in blames],
                {name: scores[i] for name, scores in votes.items()},
            )
            for i, (row, blames) in enumerate(zip(rows.tolist(), self.explainer.blames(seen), strict=True))
        ]

    def _breaches(self, row: int) -> list[Blame]:
        broken = [
            (j, rule)
            for j, rule in self.rules.items()
            if self.values[row, j] < rule.low or self.values[row, j] > rule.high
        ]
        return [Blame(j, 1 / len(broken), math.nan, rule.low, rule.high, "limit") for j, rule in broken]

    def _in_users_terms(self, row: int, blame: Blame) -> Blame:
        """A category was judged by its rarity, and a running total by its increase."""
        j = blame.field
        if j in self.usual_codes:
            return Blame(j, blame.share, float(self.usual_codes[j][row]), math.nan, math.nan, "rare")
        before = float(self.values[row, j] - self.seen.values[row, j])
        return blame._replace(expected=blame.expected + before, low=blame.low + before, high=blame.high + before)


@kernel
def _usual(
    rows: Ints, given: Floats, judged: Floats, expected: Floats, units: Singles, bands: Floats, usual: Floats
) -> None:
    for i, row in enumerate(rows):
        for j in range(given.shape[1]):
            centre, unit, before = expected[row, j], units[row, j], given[row, j] - judged[row, j]
            before = before if before == before else 0.0  # a running total, before this row
            low, high = (
                np.maximum(centre + unit * bands[0, j], np.minimum(bands[2, j], centre)),
                centre + unit * bands[1, j],
            )
            usual[0, i, j], usual[1, i, j], usual[2, i, j] = before + centre, before + low, before + high
