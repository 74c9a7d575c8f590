"""Numbers and times that no producer should send leave scores and state finite, and hide no later fault."""

import numpy as np
import pytest

from detectors.calibration.threshold import Threshold
from detectors.model import WARM_UP, Model
from detectors.options import ModelSettings
from detectors.rows import Rows
from tests.support.streams import events, replay, timed

N = 1500
AT = np.arange(N)
VALUES = {
    "huge": lambda rng: rng.uniform(-1e100, 1e100, N),
    "huge spikes": lambda rng: np.where(rng.random(N) < 0.02, 1e100, rng.normal(size=N)),
    "huge for good": lambda rng: rng.uniform(1, 2, N) * np.where(AT < N // 5, 1, 1e99),
    "huge at first": lambda rng: rng.uniform(1, 2, N) * np.where(AT < 24, 1e99, 1),
    "huge counter": lambda rng: rng.uniform(0, 1e96, N).cumsum(),
    "denormal": lambda rng: rng.integers(0, 50, N) * 5e-324,
    "every magnitude": lambda rng: rng.choice([-1, 1], N) * 10 ** rng.uniform(-320, 100, N),
    "missing runs": lambda rng: np.where(AT // 200 % 2, np.nan, rng.normal(size=N)),
    "constant": lambda rng: np.full(N, 7.5),
    "constant after one step": lambda rng: np.where(AT < 16, 0.0, 100.0),
}
GAPS = {
    "regular": lambda rng: np.full(N, 600.0),
    "none": lambda rng: np.zeros(N),
    "daily": lambda rng: np.full(N, 43_200.0),
    "every magnitude": lambda rng: 10 ** rng.uniform(-9, 8, N) * (rng.random(N) < 0.8),
}


def new_model():
    model = Model.new(ModelSettings(trees=8, sample_size=32, train_rows=256, retrain=1e12), Threshold())
    for _ in range(3):
        model.add_field()
    return model


def rows_of(rng, values, gaps):
    """Two keys take turns. The wall clock goes back by a day halfway."""
    elapsed, columns = GAPS[gaps](rng).cumsum(), [VALUES[values](rng), VALUES[values](rng), rng.normal(size=N)]
    return Rows(elapsed, 1.7e9 + elapsed - 86_400 * (AT > N // 2), AT % 2, np.stack(columns, axis=1))


def not_finite(records):
    """The names of the members that hold NaN or an infinity."""
    return {
        name
        for name in records.dtype.names
        if (not_finite(records[name]) if records[name].dtype.names else not np.isfinite(records[name]).all())
    }


def check(model, rows):
    warm = max(WARM_UP - model.position, 0)
    for judged in model.judge(rows):
        assert np.isfinite(judged.scores[max(warm - judged.start, 0) :]).all()
        readings = judged.readings[~np.isnan(judged.readings["residual"])]
        assert not not_finite(readings)
        for explanation in judged.explain(judged.transitions["row"][:1]):
            assert all(0 < blame.share <= 1 for blame in explanation.blames)
    for baselines in (model.baselines, model.scorer.baselines):
        assert not not_finite(baselines.series.records) - {"top", "last"}
        assert not not_finite(baselines.seasons.records) - {"usual", "scheduled_low", "scheduled_high"}
        assert not not_finite(baselines.peers)


@pytest.mark.parametrize("values", VALUES)
def test_extreme_values(rng, values):
    check(new_model(), rows_of(rng, values, "regular"))


@pytest.mark.parametrize("gaps", [name for name in GAPS if name != "regular"])
@pytest.mark.parametrize("values", ["huge spikes", "huge counter"])
def test_extreme_gaps(rng, values, gaps):
    check(new_model(), rows_of(rng, values, gaps))


@pytest.mark.parametrize("learned", [60, N])
def test_a_frozen_model(rng, learned):
    model = new_model()
    check(model, rows_of(rng, "missing runs", "regular")[:learned])
    model.freeze()
    check(model, rows_of(rng, "huge spikes", "regular"))


def test_event_time_that_goes_back(rng):
    seconds = 600.0 * AT + rng.choice([0, -1e3, -1e6, -1e9], N, p=[0.85, 0.05, 0.05, 0.05]) - 1e6 * (AT > N // 2)
    run = replay(timed(seconds, load=rng.normal(size=N), sent=rng.uniform(1, 2, N).cumsum()), trees=8)
    assert np.isfinite(run.scores[N // 3 :]).all()


@pytest.mark.parametrize(("placeholder", "count"), [(65_535, 6), (4e9, 3), (3.4e38, 6)])
def test_placeholders_at_the_start_hide_no_later_fault(rng, placeholder, count):
    load = rng.normal(20, 1, 3000)
    load[:count], load[2900] = placeholder, 60
    assert 2900 in replay(events(load=load)).paged_at


def test_an_early_spike_hides_no_later_one(rng):
    load = rng.normal(20, 1, 800)
    load[[50, 200, 400, 700]] += 40
    assert 700 in replay(events(load=load)).paged_at


def test_a_constant_series_that_comes_alive_learns_its_noise(rng):
    load = rng.normal(50, 1, 3000)
    load[:200], load[2900] = 0, 90
    assert replay(events(load=load)).paged_at == [200, 2900]


def test_duplicated_and_overtaken_reports_of_a_counter_are_quiet(rng):
    order = np.sort(np.r_[AT, 300:N:100])
    order[[750, 751]] = order[[751, 750]]
    assert not replay(timed(60 * order, sent=rng.uniform(90, 110, N).cumsum()[order])).pages
