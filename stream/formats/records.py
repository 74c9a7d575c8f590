"""A batch of one partition's records, before and after decoding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import reduce
from itertools import compress, repeat
from operator import ge, gt, iadd, is_not, le, lt
from typing import Any

import numpy as np

from detectors.arrays import Flags, Floats, Ints
from stream.config.conditions import Bound, Condition

Category = str | int | bool | None
LARGEST = 1e100  # beyond it, sums and squares would overflow
SIGNS: dict[str, Callable[[Floats, float], Any]] = {"<": lt, "<=": le, ">": gt, ">=": ge}


class Fault(StrEnum):
    """Why a record cannot be read."""

    NOT_JSON = "not_json"
    NOT_AN_OBJECT = "not_an_object"
    TOO_DEEP = "too_deep"
    TOO_LARGE = "too_large"
    TOO_MANY_FIELDS = "too_many_fields"
    NEEDS_REGISTRY = "needs_registry"
    UNKNOWN_SCHEMA = "unknown_schema"
    BAD_SCHEMA = "bad_schema"
    NOT_AS_SCHEMA = "not_as_schema"


@dataclass
class Records:
    """The callables are only asked when what they give is needed."""

    values: Sequence[bytes | None]
    offsets: Ints
    timestamps: Callable[[], Floats]  # in seconds
    keys: Callable[[], list[bytes | None]] | None = None
    headers: Callable[[], list[Any]] | None = None  # for each record, None or its pairs of name and value
    faults: Mapping[int, Fault] = field(default_factory=dict)  # by offset, of those that could not be made JSON
    originals: Sequence[bytes | None] = ()  # as they were before that, for dead letters

    def split(self, offset: int) -> tuple["Records", "Records"]:
        """Those before `offset`, and the rest."""
        count = int(self.offsets.searchsorted(offset))
        return self[:count], self[count:]

    def __getitem__(self, part: slice) -> "Records":
        def sliced(column: Any) -> Any:
            return column and (lambda: column()[part])

        timestamps, keys, headers = map(sliced, (self.timestamps, self.keys, self.headers))
        return Records(
            self.values[part], self.offsets[part], timestamps, keys, headers, self.faults, self.originals[part]
        )

    @classmethod
    def from_file(cls, values: Sequence[bytes | None], first_offset: int) -> "Records":
        """A file has no Kafka timestamps, so its records are taken to come one a second."""
        offsets = np.arange(first_offset, first_offset + len(values))
        return cls(values, offsets, lambda: offsets.astype(np.float64))


@dataclass(frozen=True)
class Reject:
    offset: int
    reason: Fault
    value: bytes


@dataclass
class Events:
    """The readable records of a batch, as columns. All were read with one schema."""

    places: Ints  # of each event among the batch's records
    times: Floats | None  # in seconds, NaN where missing; None if the schema has no time field
    keys: list[str] | None
    numbers: Floats  # (event, column); a category's column is left to be filled with codes
    columns: dict[str, int]  # of the numbers, by name
    cells: dict[str, list[Any]]  # by name: categories, and the fields that conditions and aggregates read
    rejects: list[Reject] = field(default_factory=list)
    tombstones: int = 0

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, part: slice) -> "Events":
        if part.indices(len(self)) == (0, len(self), 1):
            return self
        times, keys = None if self.times is None else self.times[part], self.keys and self.keys[part]
        cells = {name: column[part] for name, column in self.cells.items()}
        return Events(self.places[part], times, keys, self.numbers[part], self.columns, cells)

    @classmethod
    def joined(cls, parts: list["Events"]) -> "Events":
        first = parts[0]
        if len(parts) == 1:
            return first
        return cls(
            places=np.concatenate([part.places for part in parts]),
            times=None if first.times is None else np.concatenate([part.times for part in parts]),
            keys=reduce(iadd, [part.keys or [] for part in parts], []) or None,
            numbers=np.concatenate([part.numbers for part in parts]),
            columns=first.columns,
            cells={name: reduce(iadd, [part.cells[name] for part in parts], []) for name in first.cells},
            rejects=[reject for part in parts for reject in part.rejects],
            tombstones=sum(part.tombstones for part in parts),
        )

    def where(self, wanted: Flags) -> "Events":
        if wanted.all():
            return self
        flags, times = wanted.tolist(), None if self.times is None else self.times[wanted]
        keys = self.keys and list(compress(self.keys, flags))
        cells = {name: list(compress(column, flags)) for name, column in self.cells.items()}
        return Events(self.places[wanted], times, keys, self.numbers[wanted], self.columns, cells)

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


def finite(numbers: Floats) -> Floats:
    """In place: an infinity is a missing value, and nothing is too large to be squared."""
    numbers[np.isinf(numbers)] = np.nan
    return numbers.clip(-LARGEST, LARGEST, out=numbers)


def _float(cell: Any) -> float:
    try:
        return float(cell)
    except (ValueError, TypeError, OverflowError):
        return np.nan
