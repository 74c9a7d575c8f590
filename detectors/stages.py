"""Cuts a partition's rows into stages, between which models change."""

from dataclasses import dataclass

import numpy as np

from detectors.arrays import DAY, HOUR, Floats, Ints

MEMORY = 14 * DAY
SHORTEST, LONGEST = 16, 16_384
SLOWEST = 12 * HOUR  # of event time that a stage may span
PARTS = 32  # a stage is this small a part of history, so that what it has to teach can wait for its end


@dataclass
class Stages:
    position: int = 0
    rows: int = SHORTEST  # of the current stage
    remaining: int = SHORTEST
    time: float = 0.0  # at the end of the last stage
    gap: float = 1.0  # the mean seconds between rows

    def advance(self, elapsed: Floats) -> bool:
        """Past rows at these times. Returns whether they end the stage."""
        self.position += len(elapsed)
        self.remaining -= len(elapsed)
        if self.remaining:
            return False
        now = elapsed[-1].item()
        weight = min(self.rows / min(self.position, MEMORY / self.gap), 1.0)
        self.gap = max(self.gap + weight * ((now - self.time) / self.rows - self.gap), 1e-6)
        self.time, self.rows = now, max(min(self.position // PARTS, int(SLOWEST / self.gap), LONGEST), SHORTEST)
        self.remaining = self.rows
        return True

    def pick(self, rows: int, per_stage: int) -> Ints:
        """Of the next `rows`, those at evenly spaced positions.

        The stride is odd, so that keys which take turns all get picked.
        """
        stride = self.rows // per_stage | 1
        return np.arange((self.remaining - 1) % stride, rows, stride)
