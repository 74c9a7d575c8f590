"""Shares of blame, against Shapley's own definition and against planted causes."""

from itertools import permutations

import numpy as np
import pytest

from detectors.calibration.threshold import Threshold
from detectors.model import Model
from detectors.options import ModelSettings
from detectors.rows import Rows
from tests.support.detection import paged
from tests.support.streams import events, replay


def shapley_by_definition(worth, players):
    """Each player's mean gain over every order in which they could join."""
    orders, gains = list(permutations(range(players))), np.zeros(players)
    for order in orders:
        for place, player in enumerate(order):
            gains[player] += worth(order[: place + 1]) - worth(order[:place])
    return gains / len(orders)


@pytest.mark.parametrize("odd", [(9, 0, 0, 0), (8, -8, 0, 1), (1.5, -1.5, 0, 0), (5, 5, 6, 7)])
def test_shares_are_shapley_values(rng, odd):
    values = rng.normal(0, 1, (3001, 4))
    values[:, 1] = values[:, 0] + 0.1 * values[:, 1]
    values[-1] = odd
    model, seconds = Model.new(ModelSettings(), Threshold()), np.arange(3001.0)
    for _ in range(4):
        model.add_field()
    *_, judged = model.judge(Rows(seconds, seconds, np.zeros(3001, np.int64), values))
    last = np.array([len(judged.scores) - 1])

    def worth(present):
        readings, absent = judged.readings[last], [j for j in range(4) if j not in present]
        for name, nothing in {"plain": np.nan, "residual": np.nan, "surprises": 0, "stuck": 0, "leap": 0}.items():
            readings[name][:, absent] = nothing
        return model.scorer.rescore(readings, judged.detail.joint[last])[0]

    assert worth(range(4)) == pytest.approx(judged.scores[-1])
    exact = shapley_by_definition(worth, 4).clip(0)
    shares = {blame.field: blame.share for blame in judged.explain(last)[0].blames}
    assert shares == pytest.approx({j: share for j, share in enumerate(exact / exact.sum()) if share >= 0.05})


def test_two_planted_causes_among_twenty_share_the_blame(rng):
    fields = {f"f{i}": rng.normal(10 * i, 1 + i, 3000) for i in range(20)}
    fields["f3"][2500] += 4 * 20
    fields["f11"][2500] -= 12 * 20
    shares = {field.name: field.share for field in paged(replay(events(**fields)), 2500).fields}
    assert shares == pytest.approx({"f3": 0.5, "f11": 0.5}, abs=0.2)
