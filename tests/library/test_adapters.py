import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import anomaly, checks, compose, datasets
from sklearn import ensemble
from sklearn.utils.estimator_checks import check_estimator

import detectors
from isowatch.river import Detector
from isowatch.sklearn import IsolationForest


@pytest.fixture
def frame(rng):
    return pd.DataFrame({"a": rng.normal(0, 1, 400), "b": rng.normal(1000, 50, 400)})


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table, lambda frame: frame.to_records(index=False)])
def test_fit_matches_columns_by_name(frame, kind):
    model, expected = detectors.fit(kind(frame)), detectors.fit(frame.to_numpy()).score(frame.to_numpy())
    for rows in (kind(frame.assign(note="x")[["b", "note", "a"]]), frame.to_numpy(), frame.to_dict("list")):
        np.testing.assert_array_equal(model.score(rows), expected)
    with pytest.raises(ValueError, match=r"lack the columns \['b'\]"):
        model.score(kind(frame.rename(columns={"b": "c"})))


def test_fit_names_a_column_that_it_cannot_use(frame):
    with pytest.raises(ValueError, match="'host' does not hold numbers"):
        detectors.fit(frame.assign(host="web"))
    with pytest.raises(ValueError, match="Several columns are named 'a'"):
        detectors.fit(frame[["a", "b", "a"]])


def test_the_forest_passes_scikit_learns_checks():
    check_estimator(IsolationForest(n_estimators=20), on_skip=None)


def test_the_forest_agrees_with_scikit_learns(frame):
    ours, theirs = (
        kind(contamination=0.05, random_state=0).fit(frame) for kind in (IsolationForest, ensemble.IsolationForest)
    )
    assert np.corrcoef(ours.score_samples(frame), theirs.score_samples(frame))[0, 1] > 0.9
    assert (ours.predict(frame) == -1).sum() == 20
    with pytest.raises(ValueError, match="feature names"):
        ours.predict(frame[["b", "a"]])


def test_the_river_detector_passes_rivers_checks(rng, monkeypatch):
    """On generated rows, in place of the data set that river would download."""
    labels = rng.random(3000) < 0.03
    rows = [(dict(zip("abcdef", rng.normal(5 * label, 1, 6).tolist(), strict=True)), label) for label in labels]
    stand_in = SimpleNamespace(take=lambda count: [(dict(x), label) for x, label in rows[: count * 3 // 10]])
    monkeypatch.setattr(datasets, "CreditCard", lambda: stand_in)
    checks.check_estimator(Detector(trees=20, train_rows=128))


def test_the_river_detector_learns_only_when_told_and_follows_its_window(frame):
    model, odd = Detector(train_rows=128), {"b": 1000, "a": 9}
    assert model.score_one(odd) == 0
    for x in frame.to_dict("records"):
        model.learn_one(x)
    before = pickle.dumps(model)
    assert model.score_one(odd) > 0.6 > 0.5 > model.score_one({"a": 0, "b": None, "new": 1})
    with pytest.raises(ValueError, match="'a' is 'high', not a number"):
        model.learn_one({"a": "high"})
    assert pickle.dumps(model) == before
    for x in frame.assign(a=frame.a + 9).to_dict("records")[:160]:
        model.learn_one(x)
    assert model.score_one(odd) < 0.5


def test_the_river_detector_works_in_a_pipeline(frame):
    model = compose.Discard("host") | anomaly.QuantileFilter(Detector(), q=0.99, protect_anomaly_detector=False)
    for x in frame.assign(host="web").to_dict("records"):
        model.learn_one(x)
    scores = (model.score_one({"host": "web", "a": a, "b": 1000}) for a in (0, 12))
    assert [model["QuantileFilter"].classify(score) for score in scores] == [False, True]
