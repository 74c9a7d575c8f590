"""The sliding window of rows that detectors are trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Array, Floats, widened
from detectors.series.views import Seen, View


@dataclass
class Window:
    """A ring of the latest rows added."""

    ring: Floats  # (value, residual and error from the expected value; row; field)
    added: int = 0
    oldest: int = 0

    @classmethod
    def of(cls, rows: int) -> Self:
        return cls(np.zeros((3, rows, 0)))

    def __len__(self) -> int:
        return min(self.added - self.oldest, int(self.ring.shape[1]))

    def add_field(self) -> None:
        self.ring = widened(self.ring, self.ring.shape[2] + 1, axis=2, fill=np.nan)

    def forget_field(self, j: int) -> None:
        self.ring[:, :, j] = np.nan

    def add(self, seen: Seen) -> None:
        size, rows = self.ring.shape[1], len(seen.values)
        layers: tuple[Array, ...] = (
            seen.values,
            seen.views[:, :, View.RESIDUAL],
            (seen.values - seen.expected) / seen.units,
        )
        places = np.arange(self.added, self.added + rows)[-size:] % size
        for layer, added in zip(self.ring, layers, strict=True):
            layer[places] = added[-size:]
        self.added += rows

    def keep_latest(self, rows: int) -> None:
        self.oldest = max(self.oldest, self.added - rows)

    def rows(self) -> Floats:
        """Oldest first."""
        return self.ring.take(np.arange(self.added - len(self), self.added), axis=1, mode="wrap")
