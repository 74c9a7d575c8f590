"""The ways to score a topic. Each takes its rows in order, and never reads its labels."""

import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pyarrow import parquet
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest

from benchmarks.accuracy.topics import Detection, Topic, is_text
from detectors.arrays import Floats
from detectors.calibration.threshold import Threshold
from detectors.incidents.outliers import Transition
from detectors.model import Model
from detectors.options import DEFAULT, DEFAULTS, FITTED, SERIES, ModelSettings
from detectors.rows import Rows
from detectors.tuning import Tuning
from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.formats.files import read_events
from stream.formats.records import Records
from stream.pipeline.pipeline import Pipeline

REFIT, WINDOW = 1024, 4096  # rows
FIRST_FIT = 256  # rows; as many as one tree takes, and about as many as river warms up on
QUANTILES = (0.99, 0.995, 0.999, 0.9995, 0.9999)
QUANTILE_EVERY, QUIET_ROWS = 64, 100

Contender = Callable[[Topic], Detection]


def replayed(detectors: tuple[str, ...], topic: Topic) -> Detection:
    """As `isowatch replay --no-silence` does. Each key that a storm holds back is a page, and the storm is none."""
    pipeline = Pipeline.new(Settings(key=topic.key, detectors=detectors, silence=False), Origin("events", "accuracy"))
    scores, pages, offset = np.full(len(topic.events), np.nan), [], 0
    with tempfile.NamedTemporaryFile() as file:
        parquet.write_table(topic.events, file.name)
        for values in read_events(file.name, exact=[topic.key] if topic.key else []):
            result = pipeline.process(Records.from_file(values, offset))
            offset += len(values)
            firing = (alert for alert in result.alerts if (alert.status, alert.kind) == ("firing", "outlier"))
            pages += [alert.source.offset for alert in firing if not alert.storm]
            for scored in result.scored:
                scores[scored.offsets] = scored.scores
    return Detection(scores, [np.array(pages, np.int64)])


def tuned(tuning: Tuning, topic: Topic) -> Detection:
    """The default detectors on ready arrays and with no drift watch, which is several times quicker."""
    model = Model.new(DEFAULTS, Threshold(), tuning)
    model.drift = None
    for column in topic.fields:
        model.add_field(category=is_text(column))
    seconds, scores, pages = topic.seconds, [], []
    elapsed = np.maximum.accumulate(seconds) - seconds[0]
    for judged in model.judge(Rows(elapsed, seconds, topic.slots, topic.numbers)):
        firing = np.isin(judged.transitions["kind"], (Transition.OPENED, Transition.WORSENED))
        scores.append(judged.scores)
        pages.append(judged.start + judged.transitions["row"][firing])
    return Detection(np.concatenate(scores), [np.concatenate(pages)])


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


def peer(score: Callable[[Floats], Floats], topic: Topic) -> Detection:
    """With a model and thresholds for each file."""
    numbers, scores = np.nan_to_num(topic.numbers), np.empty(len(topic.events))
    pages = np.zeros((len(QUANTILES), len(scores)), np.bool_)
    for rows in topic.rows_by_file():
        scores[rows] = own = score(numbers[rows])
        thresholds = np.full((len(rows), len(QUANTILES)), np.inf)
        for start in range(2 * FIRST_FIT, len(rows), QUANTILE_EVERY):
            thresholds[start : start + QUANTILE_EVERY] = np.nanquantile(own[max(start - WINDOW, 0) : start], QUANTILES)
        for paged, threshold in zip(pages, thresholds.T, strict=True):
            above = np.flatnonzero(own > threshold)
            paged[rows[above[np.diff(above, prepend=-QUIET_ROWS) > QUIET_ROWS]]] = True
    return Detection(scores, [np.flatnonzero(paged) for paged in pages])


PEERS = {"river": partial(peer, half_space_trees), "scikit-learn": partial(peer, refitted_forest)}
PEERS_METHOD = (
    f"`river` is `MinMaxScaler | HalfSpaceTrees`. `scikit-learn` is `IsolationForest`, refitted every {REFIT:,} rows "
    f"on the last {WINDOW:,}. Each file has its own model, which knows no keys. It pages above a quantile of its last "
    f"{WINDOW:,} scores, after {QUIET_ROWS} quiet rows; for each suite the labels pick the best of {len(QUANTILES)}."
)
SLOW = ("hst", "lof", "ocsvm", *PEERS)
USUAL = tuple(
    name
    for name in dict.fromkeys(("default", "iforest", "extremes,jumps", "jumps", *SERIES, *FITTED))
    if name not in SLOW
)


def contender(name: str) -> Contender:
    """`default`, a peer, or a value of `--detectors`. Raises ValueError for anything else."""
    if name in PEERS:
        return PEERS[name]
    return partial(
        replayed, DEFAULT if name == "default" else ModelSettings(detectors=tuple(name.split(","))).detectors
    )
