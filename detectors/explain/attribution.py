"""Shares a score out among the fields of its row."""

from collections.abc import Callable
from functools import cache
from math import comb

import numpy as np

from detectors.arrays import Array, Flags, Floats, Ints

SUSPECTS = 5  # fields whose blame is worked out; it takes 2 ** SUSPECTS scores


def shapley_shares(score: Callable[[Array, Ints], Floats], readings: Array, suspects: Ints) -> Floats:
    """The Shapley values of each row's `suspects` (row, suspect), less any negative part and scaled to sum to 1.

    A coalition is worth the score of the row with only its fields present. So two ordinary values in
    a broken relation, which are worth nothing apart, share the blame.
    """
    members, weights = _coalitions(suspects.shape[1])
    rows, fields = readings.shape
    absent: Flags = np.ones((rows, len(members), fields), np.bool_)
    absent[np.arange(rows)[:, None, None], np.arange(len(members))[:, None], suspects[:, None]] = ~members
    originals, absent = np.repeat(np.arange(rows), len(members)), absent.reshape(-1, fields)
    partial = readings[originals]
    partial["plain"][absent], partial["residual"][absent] = np.nan, np.nan
    partial["surprises"][absent], partial["stuck"][absent], partial["leap"][absent] = 0, 0, 0
    values = np.maximum((score(partial, originals).reshape(rows, 1, -1) * weights).sum(axis=2), 1e-12)
    shares: Floats = values / values.sum(axis=1, keepdims=True)
    return shares


@cache
def _coalitions(players: int) -> tuple[Flags, Floats]:
    """Every coalition's members (coalition, player), and its weight in each Shapley value (player, coalition)."""
    members = (np.arange(1 << players)[:, None] >> np.arange(players) & 1).astype(np.bool_)
    others = members.sum(axis=1) - members.T
    orders = np.array([players * comb(players - 1, size) for size in range(players)])
    return members, np.where(members.T, 1, -1) / orders[others]
