import numpy as np
import pytest

from detectors.models.detector import Plugin
from detectors.models.fences import ZScore
from detectors.registry import BUILT_IN
from isowatch import Training
from isowatch.checks import CHECKS, check_detector


@pytest.mark.parametrize("name", [*BUILT_IN, "pca:iforest", "pca:lof"])
def test_our_detectors_pass(name):
    check_detector(name)


def flawed(score):
    """A sound detector whose scores pass through `score(scores, rows, training rows)`."""

    class Flawed:
        @classmethod
        def train(cls, training):
            new = cls()
            new.score = lambda rows: score(ZScore.train(training).score(rows), rows, training.rows)
            return new

    return Flawed


FLAWS = {
    "ranks_an_outlier_highest": lambda scores, rows, known: -scores,
    "is_repeatable": lambda scores, rows, known: scores + np.random.default_rng().random(),
    "ignores_batching": lambda scores, rows, known: scores / len(rows),
    "leaves_its_inputs_alone": lambda scores, rows, known: (np.nan_to_num(rows, copy=False), scores)[1],
    "takes_missing_values": lambda scores, rows, known: scores + 0 * rows.sum(axis=1),
    "takes_constant_fields": lambda scores, rows, known: scores * np.nanstd(known[:, 0]),
    "takes_huge_values": lambda scores, rows, known: np.where(rows[:, 0] > 1e38, np.inf, scores),
    "takes_little_data": lambda scores, rows, known: scores + 0 * np.nan_to_num(known[20, 0]),
}


@pytest.mark.parametrize("name", [check.__name__ for check in CHECKS])
def test_each_check_catches_its_flaw(name):
    with pytest.raises(AssertionError, match=name):
        check_detector(flawed(FLAWS[name]))


def test_a_plugins_bad_scores_never_reach_the_model(rng):
    rows = rng.normal(size=(50, 2))
    with pytest.raises(ValueError, match="The detector toy did not give one finite score"):
        Plugin.train("toy", flawed(lambda scores, *_: scores * np.nan).train, Training(rows)).score(rows)
