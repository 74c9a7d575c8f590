"""The forest alone against the libraries: 100 trees of 256 rows, 10 fields, on one core."""

from collections.abc import Callable
from functools import partial

import coniferest.isoforest
import isotree
import numpy as np
import sklearn.ensemble

from benchmarks.harness import seconds_per_call, table
from benchmarks.lab import Lab
from detectors.arrays import Floats
from detectors.models.forest import Forest

TREES, SAMPLE, FIELDS, TRAINING_ROWS = 100, 256, 10, 4096
BATCHES = (1, 64, 100_000)

Score = Callable[[Floats], Floats]


def fit_coniferest(rows: Floats) -> Score:
    score: Score = coniferest.isoforest.IsolationForest(TREES, n_subsamples=SAMPLE, n_jobs=1).fit(rows).score_samples
    return score


def fit_isotree(rows: Floats) -> Score:
    # Its documented settings for the published algorithm, which are also its fastest.
    forest = isotree.IsolationForest(ntrees=TREES, sample_size=SAMPLE, ndim=1, missing_action="fail", nthreads=1)
    score: Score = forest.fit(rows).predict
    return score


def fit_scikit(rows: Floats) -> Score:
    score: Score = sklearn.ensemble.IsolationForest(n_estimators=TREES, max_samples=SAMPLE).fit(rows).score_samples
    return score


OURS: dict[str, Callable[[Floats], Score]] = {
    "`Forest.plain_score`": lambda rows: Forest.fit(rows, n_trees=TREES, sample_size=SAMPLE).plain_score,
    "`Forest.score`": lambda rows: Forest.fit(rows, n_trees=TREES, sample_size=SAMPLE).score,
}
THEIRS = {"coniferest": fit_coniferest, "isotree": fit_isotree, "scikit-learn": fit_scikit}


def report(lab: Lab) -> None:
    rng = np.random.default_rng(0)
    rows = rng.lognormal(0, 0.5, (TRAINING_ROWS + max(BATCHES), FIELDS))
    rows[rng.random(rows.shape) < 1e-4] *= 20
    known, new = rows[:TRAINING_ROWS], rows[TRAINING_ROWS:]

    calls: dict[str, list[Callable[[], object]]] = {}
    for name, fit in (OURS | THEIRS).items():
        score = fit(known)
        calls[name] = [partial(fit, known), *(partial(score, new[:size]) for size in BATCHES)]
    spend = 0.02 if lab.quick else 0.1
    rounds = [[[seconds_per_call(call, spend) for call in own] for own in calls.values()] for _ in range(lab.rounds)]
    best = dict(zip(calls, np.min(rounds, axis=0), strict=True))

    header = "", f"Fit to {TRAINING_ROWS:,} rows", *(f"Score {size:,}" for size in BATCHES)
    table(
        f"The forest alone, {TREES} trees of {SAMPLE}: CPU microseconds a call",
        header,
        ((name, *seconds * 1e6) for name, seconds in best.items()),
        "`plain_score` is the published score, as the libraries give it. `score` is what isowatch uses.",
    )
    fastest = np.min([best[name] for name in THEIRS], axis=0)
    table("Times as fast as the fastest library at each", header, ((name, *fastest / best[name]) for name in OURS))
