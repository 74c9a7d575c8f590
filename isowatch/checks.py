"""What a detector must do to run on a stream. Every built-in one passes these checks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from detectors.arrays import Floats
from detectors.models.training import Training
from detectors.registry import Trainer, exists, trainer

OUTLIER = np.array([9.0, -4.0, 9.0, -9.0])


def check_detector(detector: Any) -> None:
    """Runs `CHECKS` on a detector's class or its registered name. Raises an AssertionError that lists those failed."""
    if isinstance(detector, str) and not exists(detector):
        raise ValueError(f"There is no detector {detector!r}. Is its package installed?")
    train, failures = trainer(detector) if isinstance(detector, str) else detector.train, []
    for check in CHECKS:
        try:
            if not check(train, np.random.default_rng(0)):
                failures.append(f"{check.__name__}: {check.__doc__}")
        except Exception as error:
            failures.append(f"{check.__name__}: {check.__doc__} It raised {error!r}.")
    if failures:
        raise AssertionError("\n".join([f"{detector} fails {len(failures)} of {len(CHECKS)} checks.", *failures]))


def ranks_an_outlier_highest(train: Trainer, rng: np.random.Generator) -> bool:
    """A far row must score above 99% of ordinary ones, even if it is among the training rows."""
    rows = _ordinary(rng)
    return all(_outranked(train, known, OUTLIER, _ordinary(rng)) >= 0.99 for known in (rows, np.r_[rows, [OUTLIER]]))


def is_repeatable(train: Trainer, rng: np.random.Generator) -> bool:
    """The same rows and `training.seed` must give the same scores, since a restore trains again."""
    known, new = _ordinary(rng), _ordinary(rng)
    return np.array_equal(_scores(train, known, new), _scores(train, known, new))


def ignores_batching(train: Trainer, rng: np.random.Generator) -> bool:
    """A row's score must be the same to the bit in any batch. Matrix products and learning in `score` break this."""
    model, rows = train(Training(_ordinary(rng))), _with_gaps(rng, _ordinary(rng) * rng.choice([1, 1, 5], (300, 1)))
    batches = np.split(rows, [1, 2, 5, 64, 211])
    return np.array_equal(np.concatenate([model.score(batch) for batch in batches]), model.score(rows))


def leaves_its_inputs_alone(train: Trainer, rng: np.random.Generator) -> bool:
    """Other detectors see the same arrays, so they must not be changed."""
    rows = _with_gaps(rng, _ordinary(rng))
    before = rows.copy()
    train(Training(rows)).score(rows)
    return np.array_equal(rows, before, equal_nan=True)


def takes_missing_values(train: Trainer, rng: np.random.Generator) -> bool:
    """NaN is a missing value, even in a whole field. It must neither hide an outlier nor make one."""
    known, new = (_with_gaps(rng, np.c_[_ordinary(rng), np.full(300, np.nan)]) for _ in range(2))
    partial, empty = np.r_[OUTLIER[:3], np.nan, np.nan], np.full(5, np.nan)
    return _outranked(train, known, partial, new) >= 0.97 and _outranked(train, known, empty, new) < 0.9


def takes_constant_fields(train: Trainer, rng: np.random.Generator) -> bool:
    """A constant field must hide nothing, and where all are constant, any other row must score higher."""
    known, new = (np.c_[_ordinary(rng), np.full(300, 7.0)] for _ in range(2))
    same, other = _scores(train, np.full((50, 2), 7.0), np.array([[7.0, 7.0], [70.0, -20.0]]))
    return bool(same < other) and _outranked(train, known, np.r_[OUTLIER, 7.0], new) >= 0.99


def takes_huge_values(train: Trainer, rng: np.random.Generator) -> bool:
    """Values reach 1e100, and must score above an ordinary row."""
    usual, huge = _scores(train, _ordinary(rng), np.array([[0, 0, 0, 0], [1e100, -1e100, 0, 0]]))
    return bool(usual < huge)


def takes_little_data(train: Trainer, rng: np.random.Generator) -> bool:
    """Training may have as few as 8 rows, and a single field."""
    usual, far = _scores(train, rng.normal(size=(8, 1)), np.array([[0.0], [50.0]]))
    return bool(usual < far)


CHECKS: tuple[Callable[[Trainer, np.random.Generator], bool], ...] = (
    ranks_an_outlier_highest,
    is_repeatable,
    ignores_batching,
    leaves_its_inputs_alone,
    takes_missing_values,
    takes_constant_fields,
    takes_huge_values,
    takes_little_data,
)


def _ordinary(rng: np.random.Generator) -> Floats:
    """Four fields, of which the first two move together."""
    rows = rng.normal(size=(300, 4))
    rows[:, 1] = rows[:, 0] + 0.3 * rows[:, 1]
    return rows


def _with_gaps(rng: np.random.Generator, rows: Floats) -> Floats:
    return np.where(rng.random(rows.shape) < 0.05, np.nan, rows)


def _scores(train: Trainer, known: Floats, rows: Floats) -> Floats:
    scores = np.asarray(train(Training(known.copy(), seed=5)).score(rows.copy()))
    if scores.shape != (len(rows),) or not np.isfinite(scores).all():
        raise ValueError("score must return one finite number for each row")
    return scores


def _outranked(train: Trainer, known: Floats, odd: Floats, usual: Floats) -> float:
    """The share of the usual rows that score under the odd one."""
    scores = _scores(train, known, np.r_[usual, [odd]])
    return float(np.mean(scores[:-1] < scores[-1]))
