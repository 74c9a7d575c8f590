"""Ordinary data of awkward kinds. A stray page or two is within the promise of about one a month."""

import numpy as np
import pytest

from tests.support.detection import at_most, office_hours, paged
from tests.support.streams import events, replay

N = 12_000
KINDS = {
    "lognormal": lambda rng: rng.lognormal(3, 1, N),
    "pareto": lambda rng: rng.pareto(2.5, N),
    "student": lambda rng: rng.standard_t(3, N),
    "mostly zero": lambda rng: rng.poisson(0.03, N),
    "tied": lambda rng: rng.choice([10.5, 11.0, 11.5], N, p=[0.1, 0.8, 0.1]),
    "far from zero": lambda rng: 1e12 + rng.normal(0, 1, N),
    "tiny": lambda rng: rng.normal(0, 1e-12, N),
    "growing": lambda rng: 1000 + 0.5 * np.arange(N) + rng.normal(0, 5, N),
    "empty cells": lambda rng: np.where(rng.random(N) < 0.4, np.nan, rng.normal(5, 1, N)),
    "running total": lambda rng: np.concatenate([rng.poisson(100, N // 4).cumsum() for _ in range(4)]),
    "daily counts": lambda rng: rng.poisson(200 + 150 * np.sin(np.arange(N) / 1440 * 2 * np.pi)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_quiet_and_still_sees_a_spike(rng, kind):
    v = KINDS[kind](rng).astype(float)
    v[11_000] = np.nanmax(v) + 300 * (np.nanmax(v) - np.nanmin(v))
    run = replay(events(v=v))
    paged(run, 11_000)
    at_most(run, 3)


def test_a_running_total_is_judged_by_its_increase(rng):
    increases = rng.poisson(100, 4000)
    increases[3000] = 400
    run = replay(events(sent=increases.cumsum()))
    blamed = paged(run, 3000).fields[0]
    assert (blamed.pattern, blamed.value, blamed.expected) == ("increase", 400, pytest.approx(100, abs=10))
    at_most(run, 1)


def test_related_fields_with_empty_cells_are_quiet(rng):
    related = rng.normal(0, 1, N) + rng.normal(0, 0.1, (4, N))
    related[rng.random(related.shape) < 0.1] = np.nan
    at_most(replay(events(**dict(zip("abcd", related, strict=True)))), 3)


@pytest.mark.parametrize("keys", [1, 20])
def test_a_nightly_job_becomes_routine(rng, keys):
    n = 288 * 14 * keys
    hosts, ticks = np.arange(n) % keys, np.arange(n) // keys
    cpu = rng.normal(10, 1, n) + 60 * ((hosts == 0) & np.isin(ticks % 288, (200, 201)))
    run = replay(events(300 / keys, host=hosts, cpu=cpu), key="host" if keys > 1 else None, fields=("cpu",))
    assert run.pages
    assert max(run.paged_at) < n / 2


def test_a_fleet_with_a_daily_rhythm_is_quiet_once_it_is_known(rng):
    n, keys = 96 * 12 * 30, 30
    hosts = np.arange(n) % keys
    orders = (1 + hosts) * (100 + 400 * office_hours(n, 30)) * rng.normal(1, 0.03, n)
    run = replay(events(30, shop=hosts, orders=orders), key="shop")
    assert len([offset for offset in run.paged_at if offset > n / 3]) <= 4  # in 240 shop-days


def test_a_field_that_seldom_moves_keeps_a_sane_scale():
    v = np.full(9000, 0.5)
    v[[60, 8000]] = 1.0
    run = replay(events(300, v=v))
    assert run.paged_at == [60, 8000]
    assert run.pages[1].score < 60
