"""The tail model against its formula, and its trackers against the true quantiles."""

import math

import numpy as np
import pytest
from scipy import special, stats

from detectors.arrays import kernel
from detectors.baseline.views import NOISE, VIEWS, View
from detectors.calibration import tails
from detectors.calibration.tails import BLOCK, TAILS
from detectors.tuning import TUNING
from tests.support.kernels import PACKED, compiled, record


@kernel
def track(state, values, tuning):
    for value in values:
        tails.learn(state, (value, value, value, value), tuning)
        tails.advance(state, 1, tuning)


def tracked(values):
    state = record(TAILS)
    compiled(tails.start)(state, 1.0)
    track(state, values, PACKED)
    return state


def slow_surprise(deciles, extremes, view, size):
    at_extreme = math.log10(BLOCK / math.log(2))
    if size <= extremes[view]:
        return at_extreme * size / extremes[view]
    rises = [
        extremes[each] / max(deciles[each], 0.9 * stats.norm.ppf(0.9) * NOISE[each]) for each in (view, View.RESIDUAL)
    ]
    least, most = TUNING.least_index * (TUNING.jump_index if view == View.JUMP else 1), TUNING.most_index
    index = np.clip(least + TUNING.heavy_gain * (np.log(rises).mean() - TUNING.heavy_from), least, most)
    power = TUNING.bend * (most - index) / (most - TUNING.least_index)
    return at_extreme + special.boxcox(size / extremes[view], power) / index


def test_surprise(rng):
    for _ in range(300):
        deciles = rng.uniform(0.8, 2, (2, VIEWS)) * NOISE
        extremes = deciles * rng.uniform(1.3, 3, (2, VIEWS))
        view, value = int(rng.integers(VIEWS)), rng.normal(0, 6)
        found = compiled(tails.surprise)(record(TAILS, deciles=deciles, extremes=extremes), view, value, PACKED)
        side = 1 if value < 0 else 0
        assert found == pytest.approx(slow_surprise(deciles[side], extremes[side], view, abs(value)), rel=1e-3)


def test_the_starting_tail_is_a_normal_one():
    state = tracked(np.zeros(0))
    assert state["deciles"][0] == pytest.approx(stats.norm.ppf(0.9) * np.array(NOISE), rel=1e-3)
    assert state["extremes"][1] == pytest.approx(stats.norm.ppf(0.5 ** (1 / BLOCK)) * np.array(NOISE), rel=1e-3)


@pytest.mark.parametrize(
    "law",
    [stats.norm(0, 2), stats.laplace(0, 1.5), stats.t(3, 0, 2), stats.gumbel_r(-1, 3)],
    ids=["normal", "Laplace", "Student", "skewed"],
)
def test_the_trackers_converge_to_the_true_quantiles(rng, law):
    states = np.array([tracked(law.rvs(300 * BLOCK, random_state=rng)) for _ in range(8)])
    for name, below, error in (("deciles", 0.9, 0.05), ("extremes", 0.5 ** (1 / BLOCK), 0.1)):
        assert states[name][:, :, 0].mean(axis=0) == pytest.approx([law.ppf(below), -law.ppf(1 - below)], rel=error)


def test_incidents_in_a_tenth_of_the_blocks_hardly_move_the_usual_extreme(rng):
    values = rng.normal(0, 2, 300 * BLOCK)
    clean = tracked(values)["extremes"][0, 0]
    values[:: 10 * BLOCK] = 1e9
    assert clean < tracked(values)["extremes"][0, 0] < 1.15 * clean


def test_a_side_that_never_moves_rests_on_its_floor():
    floor = TUNING.least_tail * tracked(np.zeros(0))["extremes"]
    assert tracked(np.zeros(300 * BLOCK))["extremes"] == pytest.approx(floor, rel=0.01)


def test_the_peers_tail_counts_for_a_limited_number_of_blocks(rng):
    peers, state = tracked(rng.normal(0, 3, 100 * BLOCK)), record(TAILS)
    compiled(tails.borrow)(state, peers, PACKED)
    np.testing.assert_array_equal([state["deciles"], state["extremes"]], [peers["deciles"], peers["extremes"]])
    assert state["blocks"] == TUNING.tail_prior < peers["blocks"]
