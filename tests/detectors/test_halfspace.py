from dataclasses import replace

import numpy as np
from river.anomaly import HalfSpaceTrees

from detectors.models.halfspace import HalfSpace


def test_trees_rebuilt_from_their_rows_score_as_rivers_own(rng):
    rows, trees, expected = rng.normal(size=(200, 3)).clip(-4, 4), HalfSpaceTrees(5, 4, 32, seed=0), []
    for row in 0.5 + rows / 8:
        expected.append(trees.score_one(dict(enumerate(row))))
        trees.learn_one(dict(enumerate(row)))

    ours, scores = HalfSpace(3, 5, 4, 32), []
    for i, part in enumerate(np.split(rows, [5, 31, 32, 33, 64, 70, 170, 190])):
        scores += list(ours.score_and_learn(part))
        ours = replace(ours) if i % 3 else ours  # a copy has the rows, and no trees
        assert len(ours.rows) < 64
    assert np.isnan(scores[:32]).all()
    np.testing.assert_allclose(scores[32:], -np.log1p(-np.array(expected[32:])))
