"""Each kernel of the fitted detectors against a slow, obvious twin that shares no code with it."""

import math

import numpy as np
import pytest

import detectors
from detectors.models import fences, neighbours, relations, scaling, trees


@pytest.fixture(params=["compiled", "interpreted"])
def run(request):
    """Calls a kernel. Interpreted, it also has its indices checked."""

    def call(kernel, *arguments):
        with np.errstate(all="ignore"):
            (getattr(kernel, "py_func", kernel) if request.param == "interpreted" else kernel)(*arguments)

    return call


@pytest.fixture(params=["random", "constant", "missing", "one row"])
def columns(request, rng):
    """(field, row), with more rows than the kernels take in one block."""
    values = rng.normal(size=(3, 1 if request.param == "one row" else 300)).astype(np.float32)
    if request.param == "constant":
        values[:] = 2
    if request.param == "missing":
        values[rng.random(values.shape) < 0.3] = np.nan
    return values


def test_nearest_three(run, columns, rng):
    references = rng.normal(size=(7, 3)).astype(np.float32)
    references[0, 1], references[2] = np.nan, references[3]
    found = np.empty(columns.shape[1])
    run(neighbours.nearest_three, columns, references, found)
    for row, distance in zip(columns.T, found, strict=True):
        distances = sorted(math.sqrt(np.nansum((row - reference) ** 2)) for reference in references)
        assert distance == pytest.approx(sum(distances[:3]) / 3, rel=1e-5)


def test_project_adds_a_matrix_product(run, columns, rng):
    weights, found = rng.normal(size=(5, 3)).astype(np.float32), np.ones((5, columns.shape[1]), np.float32)
    run(relations.project, columns, weights, found)
    np.testing.assert_allclose(found, 1 + weights.astype(float) @ columns, atol=1e-5)


def test_missing_values_become_their_conditional_means(run, columns):
    covariance = np.array([[1, 0.5, -0.3], [0.5, 1, 0.1], [-0.3, 0.1, 1]])
    precision, found = np.linalg.inv(covariance), columns.copy()
    run(relations.fill_missing, found, (precision / np.sqrt(precision.diagonal())[:, None]).astype(np.float32))
    for row, filled in zip(columns.T, found.T, strict=True):
        known = ~np.isnan(row)
        means = covariance[:, known] @ np.linalg.solve(covariance[known][:, known], row[known])
        np.testing.assert_allclose(filled, means, atol=1e-3)
        np.testing.assert_array_equal(filled[known], row[known])


@pytest.mark.parametrize("missing", [np.nan, 0.0])
def test_scale(run, columns, missing):
    rows = np.r_[columns.T, [[np.inf, -1e300, 1.0]]]
    centre, unit, found = np.array([1.0, -2.0, np.nan]), np.array([2, 2**-10, 1.0]), np.empty((3, len(rows)), "f4")
    run(scaling._scale, np.ascontiguousarray(rows), centre, unit, missing, found)
    expected = np.clip((rows - centre) / unit, -scaling.FAR, scaling.FAR)
    np.testing.assert_array_equal(found.T, np.where(np.isnan(expected), missing, expected).astype(np.float32))


def test_scalings_skip_missing_values(rng):
    rows = rng.normal([5, -300], [1, 40], (101, 2))
    rows[rng.permutation(101)[:20], 1] = np.nan
    by_deviation = scaling.Scaling.by_deviation(rows)
    np.testing.assert_allclose(scaling.Ordered(rows).quantile(0.5), np.nanmedian(rows, axis=0))
    np.testing.assert_array_equal(scaling.ends(rows), [np.nanmin(rows, axis=0), np.nanmax(rows, axis=0)])
    np.testing.assert_allclose(by_deviation.centre, np.nanmean(rows, axis=0))
    np.testing.assert_allclose(by_deviation.unit, np.nanstd(rows, axis=0))


def test_furthest_two(run, columns):
    columns, (first, second) = np.nan_to_num(columns), np.zeros((2, columns.shape[1]), np.float32)
    run(fences.furthest_two, columns, first, second)
    np.testing.assert_array_equal([second, first], np.sort(abs(columns), axis=0)[-2:])


def test_the_common_scale_runs_from_the_median_to_the_ninetieth_percentile(rng):
    rows = rng.normal(size=(1000, 3))
    model = detectors.fit(rows, "knn", "relations", "zscore").committee
    standard = model.standard(model.each(rows))
    np.testing.assert_allclose(np.percentile(standard, [50, 90], axis=0), [[0] * 3, [1] * 3], atol=0.03)


@pytest.mark.parametrize("high", [[1, 0.5, 3], [1, 0.5, 0]], ids=["box", "flat box"])
def test_staying_inside(run, columns, high):
    low, high, found = np.float32([-1, -2, 0]), np.float32(high), np.ones(columns.shape[1], np.float32)
    run(trees.staying_inside, columns, low, high, found)
    for row, chance in zip(columns.T, found, strict=True):
        sides = zip(low, high, row, strict=True)
        shares = [(b - a) / (max(b, value) - min(a, value)) for a, b, value in sides if value < a or value > b]
        assert chance == pytest.approx(min(shares, default=1), rel=1e-5)
