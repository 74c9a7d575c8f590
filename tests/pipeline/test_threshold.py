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
    n = 40_000
    load, turned = rng.normal(0, 1, n), np.interp(np.arange(n), [20_000, 20_300], [1, -1])  # a relation turns, for good
    fields = {"a": 50 + 10 * load, "b": 50 + 8 * load * turned + rng.normal(0, 0.7, n), "c": rng.normal(0, 1, n)}
    records = events(10, card=rng.integers(0, 2000, n), **fields)
    watched = replay(records, key="card")
    (notice,) = [alert for alert in watched.alerts if alert.kind == "drift" and alert.source.offset > 20_000]
    assert notice.severity == "info"
    assert notice.source.offset < 22_000

    blind = new_pipeline(key="card")
    blind.model.drift = None
    assert len(watched.pages) < 0.8 * len(replay(records, pipeline=blind).pages)
