"""Which fields are to blame for a score."""

from collections.abc import Callable
from functools import cache
from math import comb

import numpy as np

from detectors.arrays import Flags, Floats, Ints

SUSPECTS = 5  # fields whose blame is worked out; it takes 2 ** SUSPECTS scores


def shapley_shares(score: Callable[[Floats], Floats], odd: Floats, usual: Floats, suspects: Ints) -> Floats:
    """Each suspect field's share (row, suspect) of what `odd` rows score above their `usual` selves.

    `odd` and `usual` are (row, field, view). Shares are exact Shapley values among the `suspects`
    (row, suspect), with all other fields as usual, less any negative part and scaled to sum to 1.
    """
    members, weights = _coalitions(suspects.shape[1])
    rows = np.arange(len(odd))[:, None, None]
    present = np.zeros((len(odd), len(members), odd.shape[1]), np.bool_)
    present[rows, np.arange(len(members))[:, None], suspects[:, None]] = members
    mixed = np.where(present[..., None], odd[:, None], usual[:, None])
    scores = score(mixed.reshape(-1, *odd.shape[1:])).reshape(len(odd), 1, -1)
    values = np.maximum((scores * weights).sum(axis=2), 1e-12)
    shares: Floats = values / values.sum(axis=1, keepdims=True)
    return shares


@cache
def _coalitions(players: int) -> tuple[Flags, Floats]:
    """Every coalition's members (coalition, player), and its weight in each Shapley value (player, coalition)."""
    members = (np.arange(1 << players)[:, None] >> np.arange(players) & 1).astype(np.bool_)
    others = members.sum(axis=1) - members.T
    orders = np.array([players * comb(players - 1, size) for size in range(players)])
    return members, np.where(members.T, 1, -1) / orders[others]
