"""Why a row scored as it did: the fields to blame, what was odd about each, and what was expected."""

from typing import Literal, NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, Record, Singles
from detectors.baseline.views import NOISE, View
from detectors.calibration.tails import AT_EXTREME
from detectors.explain.attribution import SUSPECTS, shapley_shares
from detectors.scoring.rows import features_of
from detectors.scoring.scorer import Scorer

Pattern = Literal["level", "rhythm", "increase", "relation", "jump", "shift", "stuck", "combination", "rare", "limit"]

LEAST_SHARE = 0.05  # smaller ones are not reported
RELATION_BAND = 3.0  # standard deviations


class Blame(NamedTuple):
    """`value` is NaN where it is the row's own. For a category, `expected` is a code and the range is NaN."""

    field: int
    share: float
    value: float
    expected: float
    low: float
    high: float
    pattern: Pattern


def blames(scorer: Scorer, readings: Array, joint: Array, parts: Singles) -> list[list[Blame]]:
    """For each row, the fields most to blame, in that order."""
    errors, spreads = _relations(scorer, readings)
    suspicion = parts + readings["surprises"][:, :, View.RESIDUAL] + np.log1p(abs(errors) / RELATION_BAND)
    suspicion[np.isnan(readings["residual"])] = -1
    suspects = np.argsort(-suspicion, axis=1, kind="stable")[:, :SUSPECTS]
    shares = shapley_shares(lambda partial, rows: scorer.rescore(partial, joint[rows]), readings, suspects)
    found: list[list[Blame]] = [[] for _ in shares]
    for row, order in enumerate(np.argsort(-shares, axis=1, kind="stable")):
        for share, j in zip(shares[row, order].tolist(), suspects[row, order].tolist(), strict=True):
            if share >= LEAST_SHARE and suspicion[row, j] >= 0:
                account = _account(readings[row, j], float(errors[row, j]), float(spreads[row, j]))
                found[row].append(Blame(j, share, float(readings[row, j]["value"]), *account))
    return found


def _relations(scorer: Scorer, readings: Array) -> tuple[Floats, Floats]:
    """Each value's error (row, field) given the other fields, in standard deviations, and that deviation."""
    errors, spreads = np.zeros((2, *readings.shape))
    if (material := scorer.material) and len(fields := material.columns["field"]) > 1:
        relations = material.relations
        errors[:, fields] = relations.errors(features_of(material.columns, readings, scorer.tuning)).T
        spreads[:, fields] = relations.spreads * np.where(
            material.columns["on_residuals"], readings["scale"][:, fields], 1
        )
    return errors, spreads


def _account(reading: Record, error: float, spread: float) -> tuple[float, float, float, Pattern]:
    """The plainest that is true: one in which the value lies outside the range given, if there is any."""
    value, expected, below, above = (float(reading[name]) for name in ("value", "expected", "below", "above"))
    low, high, surprises = expected - below, expected + above, reading["surprises"]
    if reading["stuck"] > max(surprises.max(), AT_EXTREME) and not reading["counter"]:
        return expected, low, high, "stuck"
    if reading["counter"] or not low <= value <= high:
        return expected, low, high, "increase" if reading["counter"] else "rhythm" if reading["seasonal"] else "level"
    if abs(error) > RELATION_BAND and 2 * RELATION_BAND * spread < high - low:
        given = value - error * spread
        floor, band = 0.0 if low >= 0 else -np.inf, RELATION_BAND * spread
        return max(given, floor), max(given - band, floor), max(given + band, floor), "relation"
    view = View(int(surprises.argmax()))
    if surprises[view] <= AT_EXTREME or view is View.RESIDUAL:
        return expected, low, high, "combination"
    if view is View.JUMP:
        before, step = float(reading["recent"]) + expected, float(reading["step"])
        return before, max(before - step, 0.0 if low >= 0 else -np.inf), before + step, "jump"
    narrower = NOISE[view] / NOISE[View.RESIDUAL]
    return expected, expected - narrower * below, expected + narrower * above, "shift"
