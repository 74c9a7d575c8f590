"""A batch of one partition's records, before decoding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from detectors.arrays import Floats, Ints

Category = str | int | bool | None
Document = bytes | dict[str, Any] | None  # a record's value: as it came, already decoded, or a tombstone
LARGEST = 1e100  # beyond it, sums and squares would overflow


class Fault(StrEnum):
    """Why a record cannot be read."""

    NOT_JSON = "not_json"
    NOT_AN_OBJECT = "not_an_object"
    TOO_DEEP = "too_deep"
    TOO_LARGE = "too_large"
    TOO_MANY_FIELDS = "too_many_fields"
    TOO_MANY_READINGS = "too_many_readings"
    TOO_MANY_TAGS = "too_many_tags"
    NOT_AS_FORMAT = "not_as_format"
    NEEDS_REGISTRY = "needs_registry"
    UNKNOWN_SCHEMA = "unknown_schema"
    BAD_SCHEMA = "bad_schema"
    NOT_AS_SCHEMA = "not_as_schema"
    PROCESSING_FAILED = "processing_failed"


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
