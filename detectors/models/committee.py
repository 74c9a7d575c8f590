"""Several detectors fitted to the same rows, and their scores on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Floats
from detectors.models.detector import Detector as Detector
from detectors.models.training import Training
from detectors.registry import trainer


@dataclass
class Committee:
    """On the common scale, 0 is a member's median score in training and 1 is its 90th percentile."""

    members: dict[str, Detector]
    n_fields: int
    agree: int
    sampled: Floats  # (row, member): the scores of a sample of the training rows
    scale: Floats  # the median and the step to the 90th percentile, by member

    @classmethod
    def train(cls, training: Training, names: Sequence[str], agree: int = 1) -> Self:
        members = {name: trainer(name)(training) for name in names}
        sampled = np.stack([member.score(training.sample) for member in members.values()], axis=1)
        median, high = np.sort(sampled, axis=0)[[len(sampled) // 2, len(sampled) * 9 // 10]]
        # Where most rows tie there is no step to measure, and a generous one is taken.
        step = np.where(
            high > median, np.maximum(high - median, 0.02 * abs(median)), np.where(median < 0.4, 1, median / 5)
        )
        scale = np.array([median, step])
        return cls(members, training.rows.shape[1], agree, sampled, scale)

    def score(self, rows: Floats) -> Floats:
        """A number for each of `rows` (row, field). Higher is more anomalous."""
        each = self.each(rows)
        if len(self.members) == 1:
            return each[:, 0]
        return self.combined(each) if self.agree == 1 else np.sort(self.standard(each), axis=1)[:, -self.agree]

    def each(self, rows: Floats) -> Floats:
        """Every member's own score (row, member)."""
        each = np.empty((len(rows), len(self.members)), order="F")
        for i, member in enumerate(self.members.values() if len(rows) else ()):
            each[:, i] = member.score(rows)
        return each

    def standard(self, each: Floats) -> Floats:
        standard: Floats = (each - self.scale[0]) / self.scale[1]
        return standard

    def combined(self, each: Floats) -> Floats:
        return sum(self.standard(each).T, np.zeros(len(each))) / len(self.members)  # in one order, in any batch
