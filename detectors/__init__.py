"""Anomaly detection on arrays. Nothing here does I/O or reads a clock, and a higher score is always odder."""

from typing import TYPE_CHECKING

from detectors.options import Options

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from detectors.models.committee import Committee


def fit(
    rows: "ArrayLike", *names: str, agree: int = 1, trees: int = 100, sample_size: int = 256, seed: int = 0
) -> "Committee":
    """Fit the named detectors, by default the isolation forest, to `rows` (row, field). NaN is a missing value.

    The result's `score(rows)` gives a number for each row. One detector gives its own score. Several
    give their combined score or, with `agree=k`, the level that k of them reach.
    """
    from detectors.models.committee import Committee  # importing this package alone stays instant
    from detectors.models.training import Training, table

    options = Options(detectors=names or ("iforest",), agree=agree, trees=trees, sample_size=sample_size)
    if options.fitted != options.detectors:
        raise ValueError("extremes and jumps follow each key through time, so they only run on a stream.")
    training = Training(table(rows, least_rows=8), seed, trees, sample_size)
    return Committee.train(training, options.detectors, agree)
