"""Rules, thresholds and ensembles that the user chooses."""

import numpy as np
import pytest

from stream.config.settings import Settings
from stream.errors import BadSetting
from tests.support.detection import paged
from tests.support.streams import events, replay


@pytest.fixture
def spiked(rng):
    v = rng.normal(100, 0.5, 4000)
    v[[1000, 2000, 3000]] = 110, 85, 150
    return events(v=v, other=rng.normal(0, 1, 4000))


@pytest.mark.parametrize(
    ("rule", "offsets"),
    [("up", [1000, 3000]), ("down", [2000]), ("by 12", [2000, 3000]), ("by 20%", [3000]), ("Only up, by 12", [3000])],
)
def test_a_rule_excuses_what_is_not_worth_a_page(spiked, rule, offsets):
    assert replay(spiked, rules=(f"v = {rule}",)).paged_at == offsets


def test_a_hard_limit_pages_during_warm_up_and_never_becomes_normal(rng):
    v = rng.normal(np.repeat([90, 96], [60, 5000]), 0.1)
    run = replay(events(v=v), rules=("v = min 0, max 95",))
    (page,) = run.alerts
    assert (page.source.offset, page.severity, page.fields[0].high) == (60, "critical", 95)
    assert page.summary == f"v is {v[60]:.15g}, over its limit of 95"


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": ("v = sideways",)},
        {"rules": ("v = min 5, max 1",)},
        {"rules": ("v = up", "v = by 3")},
        {"budget": 1e-5, "threshold": 5.0},
        {"detectors": ("forest",)},
        {"detectors": ("iforest", "knn"), "agree": 3},
        {"trees": 0},
    ],
)
def test_settings_that_make_no_sense_are_refused(settings):
    with pytest.raises(BadSetting):
        Settings(**settings)


@pytest.mark.parametrize("share", [0.002, 0.02, 0.1])
def test_a_contamination_share_is_flagged(rng, share):
    run = replay(events(a=rng.normal(0, 1, 60_000), b=rng.lognormal(0, 1, 60_000)), contamination=share)
    assert run.anomalous[2000:].mean() == pytest.approx(share, rel=0.5)


def test_a_fixed_threshold_stays_put(spiked):
    run = replay(spiked, threshold=2.0)
    assert {alert.threshold for alert in run.alerts} == {2.0}
    assert run.anomalous.tolist() == (run.scores > 2).tolist()


def test_k_of_n_must_agree_and_each_verdict_is_told(rng):
    a = rng.normal(0, 1, 4000)
    b = a + rng.normal(0, 0.05, 4000)
    a[2000], b[2000] = 1, -1  # only a broken relation
    a[3000] = 30
    records, detectors = events(a=a, b=b), ("zscore", "iqr", "pca")
    alone = paged(replay(records, detectors=detectors), 2000)
    assert {vote.name: vote.anomalous for vote in alone.votes} == {"zscore": False, "iqr": False, "pca": True}
    assert replay(records, detectors=detectors, agree=2).paged_at == [3000]


def test_trees_sample_window_and_period_are_settings(spiked):
    model = replay(spiked, trees=12, sample_size=32, train_rows=200, retrain=3600.0).pipeline.model
    forest = model.scorer.voters[0].of_values.keywords["forest"].forest
    assert (len(forest.nodes), forest.nodes.shape[1], len(model.window)) == (12, 32, 200)
    assert model.retrains > 2 * replay(spiked).pipeline.model.retrains
