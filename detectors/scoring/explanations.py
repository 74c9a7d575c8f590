"""Why a row scored as it did: the fields to blame, what was odd about each, and what was expected."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from detectors.arrays import Floats
from detectors.models.relations import Relations
from detectors.models.scaling import Ordered
from detectors.scoring.attribution import SUSPECTS, shapley_shares
from detectors.scoring.scorer import Scorer
from detectors.series.views import Seen, View

Pattern = Literal[
    "level", "rhythm", "relation", "jump", "shift", "volatile", "steady", "stuck", "combination", "rare", "limit"
]

LEAST_SHARE = 0.05
RELATION_BAND = 3.0  # standard deviations
COVERED = 0.005  # of recent ordinary values lie beyond each end of a range


class Blame(NamedTuple):
    """For a category, `expected` is a code and the range is NaN."""

    field: int
    share: float
    expected: float
    low: float
    high: float
    pattern: Pattern


def usual_errors(errors: Floats, values: Floats) -> Floats:
    """For each field, the low and high end of recent rows' `errors` (row, field) from their expected values.

    Third comes the least that a range should show: 0 if no value is negative.
    """
    ordered = Ordered(errors)
    outside = (COVERED * ordered.last).astype(int)
    floors = np.where((values < 0).any(axis=0), -np.inf, 0)
    return np.array([np.fmin(ordered.at(outside), 0), np.fmax(ordered.at(ordered.last - outside), 0), floors])


@dataclass
class Explainer:
    scorer: Scorer
    bands: Floats  # from `usual_errors`, in the units of the views
    rhythmic: Floats  # (field)

    def blames(self, seen: Seen) -> list[list[Blame]]:
        """For each row, the fields most to blame, in that order."""
        surprises, (errors, spreads) = self.scorer.extremes.surprises(seen.views), self._relations(seen)
        outside = abs(seen.values - seen.expected) / seen.units / (self.bands[1] - self.bands[0] + 1e-100)
        suspicion = surprises.max(axis=2) + np.log1p(np.minimum(outside, 100) + abs(errors) / (2 * RELATION_BAND))
        suspects = np.argsort(-np.nan_to_num(suspicion, nan=-1), axis=1, kind="stable")[:, :SUSPECTS]
        shares = shapley_shares(lambda partial: self.scorer.score(partial).total, seen, suspects)
        blames: list[list[Blame]] = [[] for _ in shares]
        for row, order in enumerate(np.argsort(-shares, axis=1, kind="stable")):
            for share, j in zip(shares[row, order].tolist(), suspects[row, order].tolist(), strict=True):
                if share >= LEAST_SHARE and not np.isnan(suspicion[row, j]):
                    relation = float(errors[row, j]), float(spreads[row, j])
                    blames[row].append(Blame(j, share, *self._finding(seen, row, j, surprises[row, j], *relation)))
        return blames

    def _relations(self, seen: Seen) -> tuple[Floats, Floats]:
        """Each value's error (row, field) given the other fields, in spreads, and that spread in the field's units."""
        errors, spreads = np.zeros((2, *seen.values.shape))
        ensemble, on_residuals = self.scorer.ensemble, self.scorer.on_residuals
        relations = ensemble.training and ensemble.committee.members.get("relations")
        if isinstance(relations, Relations) and len(on_residuals) > 1:
            known = len(on_residuals)
            errors[:, :known] = relations.errors(self.scorer.features(seen)).T
            spreads[:, :known] = relations.spreads * np.where(on_residuals, seen.units[:, :known], 1)
        return errors, spreads

    def _finding(
        self, seen: Seen, row: int, j: int, surprises: Floats, error: float, spread: float
    ) -> tuple[float, float, float, Pattern]:
        """The plainest account that is true: one in which the value lies outside the range given, if there is any."""
        value, expected, unit = (float(array[row, j]) for array in (seen.values, seen.expected, seen.units))
        low, high = (expected + unit * self.bands[:2, j]).tolist()
        low = max(low, min(float(self.bands[2, j]), expected))
        view = View(int(surprises.argmax())) if surprises.any() else None
        if view is View.STUCK or (view is View.VOLATILITY and seen.views[row, j, View.STUCK] > 3):
            return expected, low, high, "stuck"
        if not low <= value <= high:
            return expected, low, high, "rhythm" if self.rhythmic[j] else "level"
        if abs(error) > RELATION_BAND and 2 * RELATION_BAND * spread < 0.8 * (high - low):
            given = value - error * spread
            return given, given - RELATION_BAND * spread, given + RELATION_BAND * spread, "relation"
        if view is None:
            return expected, low, high, "combination"
        observed, (least, most) = float(seen.views[row, j, view]), self.scorer.extremes.usual(j, view)
        if view is View.VOLATILITY:
            return expected, low, high, "volatile" if observed > most else "steady"
        if view in (View.MEAN_RESIDUAL, View.MEAN_VALUE, View.RHYTHM):
            against = View.VALUE if view is View.MEAN_VALUE else None
            base = value - unit * float(seen.views[row, j, against]) if against else expected
            return base, base + unit * min(least, 0), base + unit * max(most, 0), "shift"
        base = value - unit * observed
        return base, base + unit * least, base + unit * most, "jump" if view is View.STEP else "level"
