"""An example of a detector in a package of its own."""

from dataclasses import dataclass

import numpy as np

from isowatch import Training


@dataclass
class Mad:
    """How many median absolute deviations a row's furthest field lies from its median."""

    median: np.ndarray
    deviation: np.ndarray

    @classmethod
    def train(cls, training: Training) -> "Mad":
        rows = np.ma.masked_invalid(training.rows)
        median = np.ma.median(rows, axis=0)
        deviation = np.ma.median(abs(rows - median), axis=0).filled(0)
        return cls(median.filled(np.nan), np.where(deviation > 0, deviation, 1))

    def score(self, rows: np.ndarray) -> np.ndarray:
        return np.nan_to_num(abs(rows - self.median) / self.deviation).max(axis=1)
