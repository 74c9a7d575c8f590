import numpy as np
import pytest

from tests.support.streams import events, new_pipeline, replay

DAY = 86_400


def test_clean_data_is_quiet(rng):
    n = 30_000
    noise = {"a": rng.normal(50, 5, n), "b": rng.lognormal(3, 0.5, n), "c": rng.poisson(4, n), "d": rng.random(n)}
    assert replay(events(1, **noise)).alerts == []


def test_many_new_keys_are_quiet(rng):
    n = 30_000
    records = events(0.01, host=np.arange(n) % 1000, a=rng.normal(50, 5, n), b=rng.normal(0, 1, n))
    assert replay(records, key="host").pages == []


@pytest.mark.parametrize(("per_day", "step", "keys"), [(2, 60, 1), (20, 60, 1), (500, 1, 1), (10, 30, 50)])
def test_a_budget_is_spent_within_a_factor_of_two(rng, per_day, step, keys):
    n = 40_000
    records = events(step, host=rng.integers(0, keys, n), a=rng.normal(0, 1, n), b=rng.lognormal(0, 0.5, n))
    pages = replay(records, key="host", budget=per_day / DAY).pages
    assert 0.5 < len(pages) / (per_day * n * step / DAY) < 2


def test_watching_for_drift_saves_false_pages(rng):
    noise = np.interp(np.arange(40_000), [20_000, 20_300], [1, 4])  # every host gets noisier, for good
    records = events(10, host=np.arange(40_000) % 50, **{name: rng.normal(100, noise) for name in "abcd"})
    run = replay(records, key="host")
    (notice,) = [alert for alert in run.alerts if alert.kind == "drift"]
    assert notice.severity == "info"
    assert 20_000 < notice.source.offset < 23_000

    blind = new_pipeline(key="host")
    blind.model.drift = None
    unwatched = replay(records, pipeline=blind)
    print(len(run.pages), len(unwatched.pages), run.anomalous.sum(), unwatched.anomalous.sum(), notice.source.offset)
    assert len(run.pages) < len(unwatched.pages)
    assert 2 * run.anomalous.sum() < unwatched.anomalous.sum()
