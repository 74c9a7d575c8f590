"""What the model made of some consecutive rows."""

import math
from dataclasses import dataclass

import numpy as np

from detectors.arrays import Array, Flags, Floats, Ints
from detectors.explain.blame import Blame, blames
from detectors.scoring.scorer import Scorer, Scores

CHUNK = 64  # rows explained at once; each is scored many times over


@dataclass
class Explanation:
    blames: list[Blame]  # the most to blame first
    votes: dict[str, float]  # each detector's own score


@dataclass
class ScoredBatch:
    start: int  # among the rows that were handed in
    scores: Floats  # NaN while warming up
    threshold: float
    transitions: Array  # of TRANSITION; rows count from `start`
    gaps: Floats  # the usual seconds between the rows of each row's source
    readings: Array  # (row, field)
    usual_codes: dict[int, Ints]  # by the field of a category
    breaches: Flags  # (row, field), or with no fields
    rules: Array  # (group, field), likewise
    groups: Ints
    detail: Scores
    scorer: Scorer
    drifted: bool = False  # found at the last of these rows

    def usual(self, rows: Ints) -> Floats:
        """The judged value, the expected one and the ends of the usual range (those four, row, field).

        A category has only the first, which is its rarity.
        """
        readings = self.readings[rows]
        expected = readings["expected"]
        usual = np.array([readings["value"], expected, expected - readings["below"], expected + readings["above"]])
        usual[1:, :, list(self.usual_codes)] = math.nan
        return usual

    def explain(self, rows: Ints) -> list[Explanation]:
        """Of the learned score. A hard limit is explained by `breached`."""
        return [found for start in range(0, len(rows), CHUNK) for found in self._explain(rows[start : start + CHUNK])]

    def breached(self, row: int, field: int | None = None) -> Explanation:
        """Of this field's hard limit, or of all that the row breaks."""
        fields = np.flatnonzero(self.breaches[row]).tolist() if field is None else [field]
        limits = self.rules[self.groups[row]][["low", "high"]].tolist()
        return Explanation(
            [Blame(j, 1 / len(fields), math.nan, math.nan, limits[j][0], limits[j][1], "limit") for j in fields], {}
        )

    def _explain(self, rows: Ints) -> list[Explanation]:
        found = blames(self.scorer, self.readings[rows], self.detail.joint[rows], self.detail.parts[rows, 1:])
        return [
            Explanation(
                [self._of_category(row, blame) if blame.field in self.usual_codes else blame for blame in blamed],
                dict(zip(self.scorer.settings.detectors, self.detail.votes[:, row].tolist(), strict=True)),
            )
            for row, blamed in zip(rows.tolist(), found, strict=True)
        ]

    def _of_category(self, row: int, blame: Blame) -> Blame:
        usual = float(self.usual_codes[blame.field][row])
        return Blame(blame.field, blame.share, math.nan, usual, math.nan, math.nan, "rare")
