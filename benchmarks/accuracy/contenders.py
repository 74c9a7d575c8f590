"""The rows of the table. Each scores a case in order, and never sees its labels."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest

from benchmarks.accuracy.cases import Case
from detectors.arrays import Floats, Ints
from detectors.options import DEFAULT, FITTED, SERIES
from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.formats.records import Records
from stream.pipeline.pipeline import Pipeline

REFIT, WINDOW = 1024, 4096  # rows
FIRST_FIT = 256  # rows; as many as one tree takes, and about as many as river and isowatch warm up on
QUANTILES = (0.99, 0.995, 0.999, 0.9995, 0.9999)
QUANTILE_EVERY, QUIET_ROWS = 64, 100


class Detection(NamedTuple):
    scores: Floats
    pagings: list[Ints]  # the rows that page, for each threshold tried
    cpu_seconds: float


def isowatch(names: tuple[str, ...], case: Case) -> Detection:
    pipeline = Pipeline.new(Settings(key=case.key, detectors=names), Origin("events", "accuracy"))
    batches, scores, pages, offset = case.batches, np.full(len(case.labels), np.nan), [], 0
    began = time.process_time()
    for values in batches:
        outcome = pipeline.process(Records.from_file(values, offset))
        offset += len(values)
        pages += [alert.source.offset for alert in outcome.alerts if alert.pages]
        for scored in outcome.scored:
            scores[scored.offsets] = scored.scores
    return Detection(scores, [np.array(pages, np.int64)], time.process_time() - began)


def half_space_trees(rows: Floats) -> Floats:
    model: Any = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    scores = np.empty(len(rows))
    for i, row in enumerate(rows.tolist()):
        features = dict(enumerate(row))
        scores[i] = model.score_one(features) or np.nan  # it gives 0 while it warms up
        model.learn_one(features)
    return scores


def refitted_forest(rows: Floats) -> Floats:
    scores, starts = np.full(len(rows), np.nan), [FIRST_FIT, *range(REFIT, len(rows), REFIT)]
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
        if start < stop:
            forest = IsolationForest(random_state=0).fit(rows[max(start - WINDOW, 0) : start])
            scores[start:stop] = -forest.score_samples(rows[start:stop])
    return scores


def peer(score: Callable[[Floats], Floats], case: Case) -> Detection:
    rows, began = case.numbers, time.process_time()
    scores = score(rows)
    seconds, thresholds = time.process_time() - began, np.full((len(scores), len(QUANTILES)), np.inf)
    for start in range(2 * FIRST_FIT, len(scores), QUANTILE_EVERY):
        thresholds[start : start + QUANTILE_EVERY] = np.nanquantile(scores[max(start - WINDOW, 0) : start], QUANTILES)
    exceeding = (np.flatnonzero(scores > threshold) for threshold in thresholds.T)
    return Detection(scores, [rows[np.diff(rows, prepend=-QUIET_ROWS) > QUIET_ROWS] for rows in exceeding], seconds)


CONTENDERS: dict[str, Callable[[Case], Detection]] = {
    "default": partial(isowatch, DEFAULT),
    **{f"no-{name}": partial(isowatch, tuple(other for other in DEFAULT if other != name)) for name in DEFAULT},
    **{name: partial(isowatch, (name,)) for name in (*SERIES, *FITTED)},
    "river": partial(peer, half_space_trees),
    "scikit-learn": partial(peer, refitted_forest),
}
SLOW = ("hst", "lof", "ocsvm", "river", "scikit-learn")
PEERS = (
    f"`river` is `MinMaxScaler | HalfSpaceTrees`. `scikit-learn` is `IsolationForest`, refitted every {REFIT:,} rows "
    f"on the last {WINDOW:,}. They know no keys. They page above a quantile of their last {WINDOW:,} scores, after "
    f"{QUIET_ROWS} quiet rows; for each suite the labels pick the best of {len(QUANTILES)} quantiles. "
    "Their speed is for scoring ready arrays, and isowatch's is from JSON to alerts."
)
