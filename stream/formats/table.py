"""The columnar table that every format and file becomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import compress, repeat
from operator import ge, gt, iadd, is_not, le, lt
from typing import Any

import numpy as np

from detectors.arrays import Flags, Floats, Ints
from stream.config.conditions import Bound, Condition
from stream.formats.records import LARGEST, Document, Reject

SIGNS: dict[str, Callable[[Floats, float], Any]] = {"<": lt, "<=": le, ">": gt, ">=": ge}
ROW_MEMBERS = ("places", "offsets", "indexes", "times", "keys", "series", "silent", "producers", "numbers")


@dataclass
class Table:
    """The rows of some consecutive records, all read with one schema. A row is named by (offset, index)."""

    places: Ints  # of each row's record in its batch
    offsets: Ints
    times: Floats | None  # in seconds, NaN where missing; None if nothing in the records gives the time
    keys: list[str] | None
    numbers: Floats  # (row, column); a category's column is left to be filled with codes
    columns: dict[str, int]  # of the numbers, by name
    cells: dict[str, list[Any]]  # by name: categories, and the fields that conditions and aggregates read
    indexes: Ints | None = None  # of each row in its record; None where a record is one row
    series: list[str] | None = None  # where a key has several; see `series_id`
    silent: Flags | None = None  # rows that teach and do not page
    producers: Ints | None = None  # small numbers for the hosts whose clocks stamped the rows, if not the keys
    documents: Sequence[Document] = ()  # by place: the events, for their kept fields
    rejects: list[Reject] = field(default_factory=list)
    tombstones: int = 0
    skipped: int = 0  # readable records and readings that are not watched

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, part: slice) -> "Table":
        return self if part.indices(len(self)) == (0, len(self), 1) else self._with_rows(lambda column: column[part])

    def where(self, wanted: Flags) -> "Table":
        if wanted.all():
            return self
        flags = wanted.tolist()
        return self._with_rows(lambda rows: list(compress(rows, flags)) if isinstance(rows, list) else rows[wanted])

    @classmethod
    def joined(cls, parts: list["Table"]) -> "Table":
        first = parts[0]
        if len(parts) == 1:
            return first
        return replace(
            first,
            **{name: _joined([getattr(part, name) for part in parts]) for name in ROW_MEMBERS},
            cells={name: _joined([part.cells[name] for part in parts]) for name in first.cells},
            rejects=[reject for part in parts for reject in part.rejects],
            tombstones=sum(part.tombstones for part in parts),
            skipped=sum(part.skipped for part in parts),
        )

    def values(self, name: str) -> list[Any]:
        return self.cells.get(name) or [None] * len(self)

    def has(self, name: str) -> Flags:
        return np.fromiter(map(is_not, self.values(name), repeat(None)), bool, len(self))

    def number(self, name: str) -> Floats:
        if name in self.columns:
            return self.numbers[:, self.columns[name]]
        try:
            return finite(np.fromiter(self.values(name), np.float64, len(self)))
        except (ValueError, TypeError, OverflowError):
            return finite(np.fromiter(map(_float, self.values(name)), np.float64, len(self)))

    def matches(self, condition: Condition) -> Flags:
        holds = np.ones(len(self), bool)
        for clause in condition:
            if isinstance(clause, Bound):
                holds &= SIGNS[clause.sign](self.number(clause.field), clause.number)
                continue
            among = np.fromiter(map(clause.values.__contains__, self.values(clause.field)), bool, len(self))
            holds &= ~among & self.has(clause.field) if clause.negated else among
        return holds

    def _with_rows(self, select: Callable[[Any], Any]) -> "Table":
        rows = {name: select(column) for name in ROW_MEMBERS if (column := getattr(self, name)) is not None}
        cells = {name: select(column) for name, column in self.cells.items()}
        return replace(self, **rows, cells=cells, rejects=[], tombstones=0, skipped=0)


def finite(numbers: Floats) -> Floats:
    """In place: an infinity is a missing value, and nothing is too large to be squared."""
    numbers[np.isinf(numbers)] = np.nan
    return numbers.clip(-LARGEST, LARGEST, out=numbers)


def _joined(columns: list[Any]) -> Any:
    if columns[0] is None:
        return None
    return reduce(iadd, columns, []) if isinstance(columns[0], list) else np.concatenate(columns)


def _float(cell: Any) -> float:
    try:
        return float(cell)
    except (ValueError, TypeError, OverflowError):
        return np.nan
