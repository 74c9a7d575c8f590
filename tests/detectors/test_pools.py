"""Where a series' records lie, and how rows are batched, changes no reading."""

import itertools

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from detectors.baseline.baselines import Baselines, Pool
from detectors.baseline.state import SERIES, Kind
from detectors.rows import Rows
from detectors.tuning import TUNING

KEYS, FIELDS, N = 60, 4, 6000


def new_baselines():
    baselines = Baselines()
    for _ in range(FIELDS):
        baselines.add_field(Kind.NUMBER)
    baselines.make_room(N)
    return baselines


def random_rows(rng):
    """Gauges, a counter and a saw-tooth, with gaps. Many series earn their records at once."""
    at, values = np.arange(N), rng.standard_t(3, (N, FIELDS))
    values[:, 2], values[:, 3] = at + rng.random(N), at // KEYS % 15
    values[rng.random(values.shape) < 0.05] = np.nan
    return Rows(10.0 * at, 10.0 * at, at % KEYS, values)


def observe(baselines, rows):
    return structured_to_unstructured(baselines.observe(rows, rows.values, False, TUNING)[0], float)


def test_a_pool_hands_out_each_number_once_and_blank(rng):
    pool, taken = Pool(np.zeros(1, SERIES)), set()
    for wanted in rng.integers(1, 30, 200).tolist():
        numbers = pool.offer(wanted)[: rng.integers(wanted + 1)]
        pool.take(len(numbers))
        assert not pool.records["rows"][[0, *numbers]].any()
        assert not {0, *taken} & set(numbers)
        pool.records["rows"][numbers] = 1
        released = [number for number in taken if rng.random() < 0.2]
        pool.release(np.array([0, *released]))
        taken = taken.union(numbers).difference(released)
        assert len(pool) == len(taken)


def test_any_split_into_batches_gives_the_same_readings(rng):
    rows, baselines, cuts = random_rows(rng), new_baselines(), np.unique([0, 1, 2, *rng.integers(N, size=40), N])
    split = [observe(baselines, rows[start:stop]) for start, stop in itertools.pairwise(cuts)]
    np.testing.assert_array_equal(np.concatenate(split), observe(new_baselines(), rows))
    assert len(baselines.series) == len(baselines.seasons) == KEYS * FIELDS


def test_a_forgotten_source_starts_as_one_that_was_never_seen(rng):
    rows, reusing, growing, names = random_rows(rng), new_baselines(), new_baselines(), np.arange(KEYS)
    for start in range(0, N, 500):
        part = rows[start : start + 500]
        renamed = Rows(part.elapsed, part.local, names[part.slots], part.values)
        np.testing.assert_array_equal(observe(reusing, part), observe(growing, renamed))
        forgotten = np.flatnonzero(rng.random(KEYS) < 0.2)
        reusing.forget(forgotten)
        names[forgotten] += KEYS
    assert reusing.series.end <= 1 + KEYS * FIELDS < growing.series.end
    reusing.forget(np.arange(KEYS))
    assert reusing.nbytes == 0
