"""Anomaly detection on arrays. Nothing here does I/O or reads a clock, and a higher score is always more anomalous."""

from typing import TYPE_CHECKING, Any

from detectors.options import DEFAULTS, ModelSettings

if TYPE_CHECKING:
    from detectors.fitted import Fitted


def fit(
    rows: Any,
    *names: str,
    agree: int = DEFAULTS.agree,
    trees: int = DEFAULTS.trees,
    sample_size: int = DEFAULTS.sample_size,
    seed: int = 0,
) -> "Fitted":
    """Fit the named detectors, by default the isolation forest, to an array or a table (row, field). NaN is missing.

    The result's `score(rows)` gives a number for each row. One detector gives its own score. Several
    give their combined score or, with `agree=k`, the level that k of them reach.
    """
    from detectors.fitted import Fitted, as_array, column_names  # here, so that importing this package is instant
    from detectors.models.committee import Committee
    from detectors.models.training import Training

    settings = ModelSettings(detectors=names or ("iforest",), agree=agree, trees=trees, sample_size=sample_size)
    if settings.fitted != settings.detectors:
        raise ValueError("extremes and jumps follow each key through time, so they only run on a stream.")
    training = Training(as_array(rows, None, least_rows=8), seed, trees, sample_size)
    return Fitted(Committee.train(training, settings.detectors, agree), column_names(rows))
