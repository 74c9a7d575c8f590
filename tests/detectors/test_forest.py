import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.ensemble import IsolationForest

from detectors.models.forest import Forest


@pytest.mark.parametrize("shape", ["normal", "skewed", "clustered", "tied"])
def test_plain_mode_ranks_like_scikit_learn(rng, shape):
    rows = rng.normal(size=(3000, 6))
    if shape == "skewed":
        rows = np.exp(rows)
    elif shape == "clustered":
        rows += 6 * rng.normal(size=(3, 6))[rng.choice(3, 3000, p=[0.6, 0.3, 0.1])]
    elif shape == "tied":
        rows[:, :3] = rows[:, :3] > 1
    ours = Forest.fit(rows, n_trees=500).plain_score(rows)
    theirs = -IsolationForest(n_estimators=500, random_state=0).fit(rows).score_samples(rows)
    assert spearmanr(ours, theirs).statistic > 0.96


def test_further_beyond_the_training_range_scores_higher(rng):
    forest = Forest.fit(rng.normal(size=(1000, 3)))
    far = np.array([[6, 0, 0], [60, 0, 0], [6000, 0, 0]], float)
    assert np.ptp(forest.plain_score(far)) == 0
    assert (np.diff(forest.score(far)) > 0).all()


def test_a_field_that_was_constant_is_seen(rng):
    rows = np.c_[rng.normal(size=(1000, 20)), np.full(1000, 7.0)]
    forest = Forest.fit(rows)
    assert forest.score(np.r_[np.zeros(20), 8.0][None])[0] > forest.score(rows).max()


def test_missing_values_are_ordinary(rng):
    rows = rng.normal(size=(2000, 1)) + rng.normal(0, 0.1, (2000, 4))
    forest = Forest.fit(rows)
    holed = np.where(rng.random(rows.shape) < 0.3, np.nan, rows)
    assert np.quantile(forest.score(holed), 0.99) <= np.quantile(forest.score(rows), 0.99)
    assert np.isfinite(Forest.fit(np.c_[holed, np.full(2000, np.nan)]).score(np.c_[holed, rows[:, 0]])).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e60, 0), (1, 1e10)])
def test_units_do_not_matter(rng, scale, shift):
    rows = rng.normal(size=(500, 3))
    moved = rows * scale + shift
    assert Forest.fit(moved).score(moved) == pytest.approx(Forest.fit(rows).score(rows), abs=0.01)
