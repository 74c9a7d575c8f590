"""What `detectors.fit` returns."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from detectors.arrays import Floats
from detectors.models.committee import Committee
from detectors.models.training import table


@dataclass
class Fitted:
    committee: Committee
    columns: list[Hashable] | None  # if the training rows named them

    def score(self, rows: Any) -> Floats:
        """A number for each of `rows` (row, field). Higher is more anomalous.

        If these and the training rows both name their columns, they are matched by name, and others are left out.
        """
        return self.committee.score(as_array(rows, self.columns, fields=self.committee.n_fields))


def column_names(rows: Any) -> list[Hashable] | None:
    """Of a pandas, Polars or Arrow table, a dict of columns or a structured array; None for any other array."""
    if isinstance(rows, np.ndarray):
        return list(rows.dtype.names or ()) or None
    names = rows if isinstance(rows, Mapping) else getattr(rows, "column_names", getattr(rows, "columns", None))
    if names is None:
        return None
    if repeated := [name for name, count in Counter(iter(names)).items() if count > 1]:
        raise ValueError(f"Several columns are named {repeated[0]!r}. Give each a name of its own.")
    return list(names)


def as_array(rows: Any, columns: Sequence[Hashable] | None, **expected: int) -> Floats:
    if (names := column_names(rows)) is not None:
        if missing := [name for name in columns or () if name not in names]:
            raise ValueError(f"The rows lack the columns {missing}, which the detector was fitted to.")
        rows = np.column_stack([_numbers(name, rows[name]) for name in columns or names])
    return table(rows, **expected)


def _numbers(name: Hashable, column: Any) -> Floats:
    try:
        return np.asarray(column, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"The column {name!r} does not hold numbers. Leave it out, or use isowatch.Watcher.") from None
