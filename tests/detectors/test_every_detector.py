"""What holds for every detector beyond `isowatch.checks`, and what each one is specially for."""

from types import SimpleNamespace

import numpy as np
import pytest

import detectors
from detectors.options import FITTED, SERIES
from isowatch.checks import check_detector
from stream.state import snapshot
from tests.support.streams import events, replay

CHOICES = [
    *(((name,), 1) for name in (*FITTED, "pca:iforest", "pca:lof")),
    (("iforest", "knn", "relations"), 1),
    (("iforest", "zscore", "pca"), 2),
]


def label(choice):
    names, agree = choice
    return "+".join(names) + f"/{agree}" * (agree > 1)


@pytest.fixture(params=CHOICES, ids=label)
def fit(request):
    names, agree = request.param
    return lambda rows, **options: detectors.fit(rows, *names, agree=agree, **options)


def ordinary(rng, n=300):
    """Four fields, of which the first two move together."""
    rows = rng.normal(size=(n, 4))
    rows[:, 1] = rows[:, 0] + 0.3 * rows[:, 1]
    return rows


def outranked(model, odd, usual):
    """The share of the usual rows that score under the odd one."""
    return np.mean(model.score(usual) < model.score([odd]))


OUTLIER = [9.0, -4.0, 9.0, -9.0]


@pytest.mark.parametrize("choice", [choice for choice in CHOICES if len(choice[0]) > 1], ids=label)
def test_committees_pass_the_checks_of_a_single_detector(choice):
    names, agree = choice
    check_detector(
        SimpleNamespace(train=lambda training: detectors.fit(training.rows, *names, agree=agree, seed=training.seed))
    )


@pytest.mark.parametrize("name", ["iforest", "eif", "hst"])
def test_another_seed_grows_other_trees(name, rng):
    rows = ordinary(rng)
    assert not np.array_equal(*(detectors.fit(rows, name, seed=seed).score(rows) for seed in (1, 2)))


def test_inputs_are_untouched(fit, rng):
    rows = ordinary(rng)
    rows[3, 1], rows[4, 2] = np.nan, np.inf
    for given in (rows, rows[5:]):  # finite rows are the ones that need no copy
        before = given.copy()
        fit(given).score(given)
        np.testing.assert_array_equal(given, before)


def test_units_and_offsets_do_not_matter(fit, rng):
    known, new = ordinary(rng), 1.5 * ordinary(rng)
    units, offsets = np.array([1e-9, 1e9, 3, 1]), np.array([0, 0, -40, 1.7e9])
    converted = fit(known * units + offsets).score(new * units + offsets)
    # Rounding may move a rare row across a cut.
    assert np.isclose(converted, fit(known).score(new), rtol=1e-2, atol=1e-2).mean() >= 0.99


def test_infinite_and_huge_values_score_finitely(fit, rng):
    scores = fit(ordinary(rng)).score([[np.inf, 0, 0, -np.inf], [np.nan, 0, 0, np.nan], [1e308, -1e308, 0, 0]])
    assert np.isfinite(scores).all()
    assert scores[0] == scores[1] < scores[2]


def test_one_field_may_be_a_plain_series(fit, rng):
    known, new = rng.normal(size=(2, 300))
    model = fit(known)
    np.testing.assert_array_equal(model.score(new), fit(known[:, None]).score(new[:, None]))
    assert outranked(model, 12.0, new) >= 0.9


def test_wrong_shapes_are_explained(fit, rng):
    for shape in ((7, 2), (20, 0), (20, 2, 2), ()):
        with pytest.raises(ValueError, match="at least 8 rows and a field"):
            fit(np.zeros(shape))
    with pytest.raises(ValueError, match=r"with 4 fields, not one of shape \(5, 3\)"):
        fit(ordinary(rng, 8)).score(np.zeros((5, 3)))


@pytest.mark.parametrize(
    ("names", "agree", "complaint"),
    [(["forest"], 1, "no detector"), (["knn"] * 2, 1, "twice"), (["knn"], 2, "agree"), (["jumps"], 1, "on a stream")],
)
def test_wrong_choices_are_explained(names, agree, complaint, rng):
    with pytest.raises(ValueError, match=complaint):
        detectors.fit(ordinary(rng), *names, agree=agree)


@pytest.mark.parametrize("name", ["pca", "relations"])
def test_finds_ordinary_values_in_a_broken_relation(name, rng):
    known, new, odd = ordinary(rng, 1000), ordinary(rng), [1.2, -1.2, 0, 0]
    assert outranked(detectors.fit(known, name), odd, new) == 1
    assert outranked(detectors.fit(known, "zscore"), odd, new) < 0.7


@pytest.mark.parametrize("name", ["knn", "lof"])
def test_finds_a_point_between_clusters(name, rng):
    known, new = rng.normal(size=(2, 500, 2)) + rng.choice([-8, 8], (2, 500, 1))
    assert outranked(detectors.fit(known, name), [0, 0], new) == 1
    assert outranked(detectors.fit(known, "zscore"), [0, 0], new) == 0


def test_oblique_cuts_see_the_corners_that_straight_ones_miss(rng):
    known, new = rng.normal(size=(2, 500, 2)) + rng.choice([-8, 8], (2, 500, 1))
    assert outranked(detectors.fit(known, "eif"), [8, -8], new) >= 0.99


def test_tukeys_fences_by_hand():
    model = detectors.fit([1, 2, 3, 4, 5, 6, 7, 8, 100], "iqr")  # the quartiles are 3 and 7
    np.testing.assert_allclose(model.score([3, 7, -3, 13, 19, 5]), [0, 0, 1.5, 1.5, 3, -0.5])


def test_z_scores_by_hand():
    model = detectors.fit([2, 4, 4, 4, 5, 5, 7, 9], "zscore")  # the mean is 5, and the deviation 2
    np.testing.assert_allclose(model.score([5, 9, -1]), [0, 2, 3])


def test_a_reduction_drops_the_minor_components(rng):
    known = rng.normal(size=(500, 1)) + rng.normal(0, 0.05, (500, 2))
    across, along = detectors.fit(known, "pca:zscore").score([[3, -3], [3, 3]])
    assert across < 0.5
    assert along == pytest.approx(3, rel=0.2)


def test_agreement_overrules_a_lone_detector(rng):
    known, new, names = ordinary(rng, 1000), ordinary(rng), ("pca", "relations", "zscore")
    assert outranked(detectors.fit(known, *names, agree=2), [1.2, -1.2, 0, 0], new) == 1
    assert outranked(detectors.fit(known, *names, agree=3), [1.2, -1.2, 0, 0], new) < 0.9


def faulty_stream(rng, memory=0.0):
    """Its rows from 850 to 859 are far out. With `memory`, each row keeps that share of the one before."""
    rows = ordinary(rng, 900)
    for i in range(1, len(rows)):
        rows[i] += memory * rows[i - 1]
    rows[850:860] += 3 * np.array(OUTLIER)
    return events(**dict(zip("abcd", rows.T, strict=True)))


@pytest.mark.parametrize("choice", [*CHOICES, *(((name,), 1) for name in SERIES)], ids=label)
def test_on_a_stream_a_fault_stands_out_and_restoring_changes_nothing(choice, rng):
    settings = dict(zip(("detectors", "agree"), choice, strict=True))
    records = faulty_stream(rng, memory=0.8 * (label(choice) == "jumps"))  # independent draws have no jumps
    whole = replay(records, **settings)
    assert whole.scores[850:860].max() > np.quantile(whole.scores[500:850], 0.95)

    resumed = replay(
        records, [100, 421, 849, 855], lambda pipeline: snapshot.restore(snapshot.save(pipeline)), **settings
    )
    np.testing.assert_array_equal(resumed.scores, whole.scores)
    assert resumed.alerts == whole.alerts


@pytest.mark.parametrize("name", ["knn", "relations", "zscore", "iqr", "pca", "lof", "extremes"])
def test_on_a_stream_a_fault_pages(name, rng):
    assert 850 in replay(faulty_stream(rng), detectors=(name,)).paged_at
