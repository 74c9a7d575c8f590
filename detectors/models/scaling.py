"""From rows in the user's units to columns that single precision can hold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.arrays import Floats, Ints, Singles, kernel

FAR = 1e15  # units; still safe to square


class Ordered:
    """Each field's values in order, less the missing ones. A field that has none gives NaN."""

    def __init__(self, rows: Floats) -> None:
        self.values = np.sort(rows.T, axis=1)
        self.last: Ints = np.count_nonzero(self.values == self.values, axis=1) - 1

    def at(self, places: Ints) -> Floats:
        return self.values[np.arange(len(self.values)), places]

    def quantile(self, share: float) -> Floats:
        return self.at((share * self.last).astype(np.int64))


@dataclass
class Scaling:
    """A field with no value in training has a NaN centre, and so is missing in every row."""

    centre: Floats
    unit: Floats

    @classmethod
    def by_deviation(cls, rows: Floats, least: Floats | float = 0.0) -> Self:
        """Around the mean. A constant field is measured in hundredths of its level."""
        present = rows == rows
        with np.errstate(invalid="ignore"):
            centre = np.where(present, rows, 0).sum(axis=0) / present.sum(axis=0)
            deviation = np.sqrt(np.where(present, (rows - centre) ** 2, 0).sum(axis=0) / present.sum(axis=0))
        unit = np.fmax(deviation, least)
        return cls(centre, np.where(unit > 1e-13 * abs(centre), unit, 0.01 * np.where(centre == 0, 1.0, abs(centre))))

    def columns(self, rows: Floats, missing: float = np.nan) -> Singles:
        """(field, row). Quickest for `rows` that are stored a column at a time."""
        columns = np.empty(rows.shape[::-1], np.float32)
        rows = np.asarray(rows, np.float64, order="F" if rows.flags.f_contiguous else "C")
        _scale(rows, self.centre, self.unit, missing, columns)
        return columns


@kernel
def _scale(rows: Floats, centres: Floats, units: Floats, missing: float, columns: Singles) -> None:
    for start in range(0, len(rows), 256):
        for j in range(len(columns)):
            centre, factor = centres[j], 1 / units[j]
            for row in range(np.uint64(start), np.uint64(min(start + 256, len(rows)))):  # unsigned, to run on vectors
                value = (rows[row, j] - centre) * factor
                columns[j, row] = min(max(value, -FAR), FAR) if value == value else missing


def ends(rows: Floats) -> Floats:
    """The lowest and highest value of each field (low and high, field); NaN if it has none."""
    found = np.full((2, rows.shape[1]), np.nan)
    _ends(np.ascontiguousarray(rows, np.float64), found[0], found[1])
    return found


@kernel
def _ends(rows: Floats, low: Floats, high: Floats) -> None:
    for row in range(len(rows)):
        for j in range(len(low)):
            value = rows[row, j]
            if value == value and not low[j] <= value <= high[j]:
                low[j], high[j] = low[j] if low[j] < value else value, high[j] if high[j] > value else value
