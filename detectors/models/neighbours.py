"""Distance to the nearest ordinary rows, which finds a point between clusters."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Floats, Singles, kernel
from detectors.models.scaling import Scaling
from detectors.models.training import Training

REFERENCES = 64  # so few that a small cluster of attacks seldom holds three of them
BLOCK = 256


@dataclass
class Neighbours:
    """Scores the mean distance to the three nearest reference rows, over the fields that a row has."""

    scaling: Scaling
    references: Singles  # (reference, field)

    @classmethod
    def train(cls, training: Training) -> Self:
        return cls(training.scaling, training.scaling.columns(training.core[:REFERENCES]).T.copy())

    def score(self, rows: Floats) -> Floats:
        distances = np.empty(len(rows))
        nearest_three(self.scaling.columns(rows), self.references, distances)
        return distances


@kernel
def nearest_three(columns: Singles, references: Singles, distances: Floats) -> None:
    zero = np.float32(0)
    scratch = np.empty((4, BLOCK), np.float32)
    squared, first, second, third = scratch[0], scratch[1], scratch[2], scratch[3]
    for start in range(0, len(distances), BLOCK):
        size = min(BLOCK, len(distances) - start)
        for row in range(size):
            squared[row], first[row], second[row], third[row] = zero, np.inf, np.inf, np.inf
        for reference in range(len(references)):
            for j in range(len(columns)):
                column, centre = columns[j, start : start + size], references[reference, j]
                for row in range(size):
                    apart = column[row] - centre
                    squared[row] += apart * apart if apart == apart else zero
            for row in range(size):  # an insertion with no branches, so that it runs on vectors
                new, a, b, c = squared[row], first[row], second[row], third[row]
                first[row], new = (new, a) if new < a else (a, new)
                second[row], new = (new, b) if new < b else (b, new)
                third[row], squared[row] = new if new < c else c, zero
        for row in range(size):
            distances[start + row] = (np.sqrt(first[row]) + np.sqrt(second[row]) + np.sqrt(third[row])) / 3
