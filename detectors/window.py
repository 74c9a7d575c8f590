"""The sliding window of rows that detectors are trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Array, Floats, Singles, widened
from detectors.baseline.views import VIEWS


@dataclass
class Sample:
    values: Floats  # (row, field), less what is scheduled; NaN where there was nothing to judge
    errors: Floats  # from the forecast
    residuals: Floats  # those in scales
    views: Singles  # (row, view): the surprises of one of each row's values


@dataclass
class Window:
    """A ring of the latest rows added."""

    fields: Floats  # (value, error and residual; row; field)
    views: Singles
    added: int = 0
    oldest: int = 0
    views_added: int = 0

    @classmethod
    def of(cls, rows: int) -> Self:
        return cls(np.zeros((3, rows, 0)), np.zeros((rows, VIEWS), np.float32))

    def __len__(self) -> int:
        return min(self.added - self.oldest, len(self.views))

    def add_field(self) -> None:
        self.fields = widened(self.fields, self.fields.shape[2] + 1, axis=2, fill=np.nan)

    def add_views(self, readings: Array) -> None:
        """The judged fields of a row take turns to give theirs."""
        judged = np.cumsum(~np.isnan(readings["residual"]), axis=1)
        numbers = np.arange(self.views_added, self.views_added + len(readings))
        chosen = (judged > (numbers % np.maximum(judged[:, -1], 1))[:, None]).argmax(axis=1)
        self.views[numbers % len(self.views)] = readings["surprises"][np.arange(len(readings)), chosen]
        self.views_added += len(readings)

    def add(self, readings: Array) -> None:
        judged = ~np.isnan(readings["residual"]) & readings["independent"]
        readings = readings[judged.any(axis=1)]
        numbers = np.arange(self.added, self.added + len(readings))
        places, latest = numbers[-len(self.views) :] % len(self.views), slice(-len(self.views), None)
        layers = readings["plain"], readings["residual"] * readings["scale"], readings["residual"]
        for layer, added in zip(self.fields, layers, strict=True):
            layer[places] = added[latest]
        self.added += len(readings)

    def keep_latest(self, rows: int) -> None:
        self.oldest = max(self.oldest, self.added - rows)

    def sample(self) -> Sample:
        """Oldest first."""
        places = np.arange(self.added - len(self), self.added) % len(self.views)
        values, errors, residuals = self.fields[:, places]
        return Sample(values, errors, residuals, self.views[: self.views_added].copy())
