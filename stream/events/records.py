"""A batch of one partition's records, before and after decoding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from detectors.arrays import Floats, Ints

Category = str | int | bool | None


@dataclass
class Records:
    values: Sequence[bytes | None]
    offsets: Ints
    timestamps: Callable[[], Floats]  # in seconds; only asked for when events have no time of their own

    def split(self, offset: int) -> tuple["Records", "Records"]:
        """Those before `offset`, and the rest."""
        count = int(self.offsets.searchsorted(offset))
        return self[:count], self[count:]

    def __getitem__(self, part: slice) -> "Records":
        return Records(self.values[part], self.offsets[part], lambda: self.timestamps()[part])

    @classmethod
    def from_file(cls, values: Sequence[bytes | None], first_offset: int) -> "Records":
        """A file has no Kafka timestamps, so its records are taken to come one a second."""
        offsets = np.arange(first_offset, first_offset + len(values))
        return cls(values, offsets, lambda: offsets.astype(np.float64))


class Fault(StrEnum):
    """Why a record cannot be read."""

    NOT_JSON = "not_json"
    NOT_AN_OBJECT = "not_an_object"
    TOO_DEEP = "too_deep"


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
    categories: dict[int, list[Category]]  # by column
    rejects: list[Reject] = field(default_factory=list)
    tombstones: int = 0
