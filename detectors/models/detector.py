"""What a detector is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from detectors.arrays import Floats
from detectors.models.training import Training


class Detector(Protocol):
    """Made by its class's `train(training)`. The same training must give the same detector: a restore trains again."""

    def score(self, rows: Floats) -> Floats:
        """A finite number for each of `rows` (row, field), whatever rows come with it. Higher is more anomalous."""


@dataclass
class Plugin:
    """Another package's detector. It gets copies, and its scores are checked before any threshold learns them."""

    name: str
    detector: Detector

    @classmethod
    def train(cls, name: str, train: Callable[[Training], Detector], training: Training) -> Self:
        return cls(name, train(replace(training, rows=training.rows.copy())))

    def score(self, rows: Floats) -> Floats:
        scores = np.asarray(self.detector.score(rows.copy()), np.float64)
        if scores.shape != (len(rows),) or not np.isfinite(scores).all():
            raise ValueError(
                f"The detector {self.name} did not give one finite score for each row. "
                "isowatch.checks.check_detector shows where it fails."
            )
        return scores
