"""The sliding window of rows that detectors are trained on."""

from dataclasses import dataclass

import numpy as np

from detectors.arrays import Floats, widened


@dataclass
class Window:
    """A ring of the latest rows added."""

    ring: Floats  # (row, field, view)
    added: int = 0
    oldest: int = 0

    def __len__(self) -> int:
        return min(self.added - self.oldest, len(self.ring))

    def widen(self, fields: int) -> None:
        self.ring = widened(self.ring, fields, axis=1, fill=np.nan)

    def add(self, rows: Floats) -> None:
        places = np.arange(self.added, self.added + len(rows)) % len(self.ring)
        self.ring[places[-len(self.ring) :]] = rows[-len(self.ring) :]
        self.added += len(rows)

    def keep_latest(self, rows: int) -> None:
        self.oldest = max(self.oldest, self.added - rows)

    def rows(self) -> Floats:
        """Oldest first."""
        return self.ring.take(np.arange(self.added - len(self), self.added), axis=0, mode="wrap")
