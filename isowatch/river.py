"""A sliding-window detector with river's interface."""

import math
from collections import deque
from collections.abc import Hashable
from typing import Any

import numpy as np
from river.base import AnomalyDetector

from detectors import fit
from detectors.fitted import Fitted
from detectors.options import DEFAULTS, ModelSettings

WARM_UP = 32  # rows


class Detector(AnomalyDetector):
    """Fits `detector` to the last `train_rows` rows, and again whenever a quarter of them are new.

    Features are numbers, matched by name. One that is absent, None or NaN is missing, and a new one counts from the
    next fit. Higher scores are more anomalous. As with river's own detectors, the score is 0 in warm-up, and only
    `learn_one` changes the model. For keys, seasonality and alerts, use `isowatch.Watcher`.
    """

    def __init__(
        self,
        detector: str = "iforest",
        trees: int = DEFAULTS.trees,
        sample_size: int = DEFAULTS.sample_size,
        train_rows: int = DEFAULTS.train_rows,
        seed: int = 0,
    ) -> None:
        if not ModelSettings(detectors=(detector,), trees=trees, sample_size=sample_size, train_rows=train_rows).fitted:
            raise ValueError(f"{detector} follows each key through time. Use isowatch.Watcher.")
        self.detector = detector
        self.trees = trees
        self.sample_size = sample_size
        self.train_rows = train_rows
        self.seed = seed
        self._window: deque[dict[Hashable, float]] = deque(maxlen=train_rows)
        self._until_fit = WARM_UP
        self._features: list[Hashable] = []
        self._model: Fitted | None = None

    def learn_one(self, x: dict[Any, Any]) -> None:
        self._window.append(_numbers(x))
        self._until_fit -= 1
        if not self._until_fit:
            self._until_fit = len(self._window) // 4
            self._fit()

    def score_one(self, x: dict[Any, Any]) -> float:
        return float(self._model.score([self._row(_numbers(x))])[0]) if self._model else 0.0

    def _fit(self) -> None:
        self._features, self._model = sorted(set().union(*self._window), key=repr), None
        if self._features:
            rows = np.array(list(map(self._row, self._window)))
            self._model = fit(rows, self.detector, trees=self.trees, sample_size=self.sample_size, seed=self.seed)

    def _row(self, numbers: dict[Hashable, float]) -> list[float]:
        return [numbers.get(name, math.nan) for name in self._features]


def _numbers(x: dict[Any, Any]) -> dict[Hashable, float]:
    numbers = {}
    for name, value in x.items():
        try:
            numbers[name] = math.nan if value is None else float(value)
        except (TypeError, ValueError):
            raise ValueError(f"The feature {name!r} is {value!r}, not a number. Drop or encode it first.") from None
    return numbers
