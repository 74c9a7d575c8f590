"""A batch of one partition's records, before decoding."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np

from detectors.arrays import Flags, Floats, Ints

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
    NEEDS_PACKAGE = "needs_package"
    UNKNOWN_SCHEMA = "unknown_schema"
    BAD_SCHEMA = "bad_schema"
    NOT_AS_SCHEMA = "not_as_schema"
    PROCESSING_FAILED = "processing_failed"


@dataclass(frozen=True)
class Reject:
    offset: int
    reason: Fault
    value: bytes


@dataclass
class Records:
    """The callables are only asked when what they give is needed."""

    values: Sequence[Document]
    offsets: Ints
    timestamps: Callable[[], Floats]  # in seconds
    keys: Callable[[], list[bytes | None]] | None = None
    headers: Callable[[], list[Any]] | None = None  # for each record, None or its pairs of name and value
    stamped: bool = True  # the timestamps are Kafka's
    decoded: bool = False  # some values are dicts
    faults: Mapping[int, Fault] = field(default_factory=dict)  # by offset, of those that could not be decoded
    originals: Sequence[Document] = ()  # as they were before that, for dead letters
    skipped: Container[int] = ()  # offsets of those that were readable, and are no events
    silent: Flags | None = None  # those that teach and do not page

    def split(self, offset: int) -> tuple["Records", "Records"]:
        """Those before `offset`, and the rest."""
        count = int(self.offsets.searchsorted(offset))
        return self[:count], self[count:]

    def __getitem__(self, part: slice) -> "Records":
        def sliced(column: Any) -> Any:
            return column and (lambda: column()[part])

        return replace(
            self,
            **{name: sliced(getattr(self, name)) for name in ("timestamps", "keys", "headers")},
            values=self.values[part],
            offsets=self.offsets[part],
            originals=self.originals[part],
            silent=None if self.silent is None else self.silent[part],
        )

    def reject(self, place: int, reason: Fault, original: bytes | None = None) -> Reject:
        value = original or (self.originals or self.values)[place]
        return Reject(int(self.offsets[place]), reason, value if isinstance(value, bytes) else b"")

    @classmethod
    def from_file(cls, values: Sequence[Document], first_offset: int) -> "Records":
        """Of bytes, dicts or a `Frame`. A file has no Kafka timestamps, so its records come one a second."""
        decoded = isinstance(values, list | tuple) and dict in set(map(type, values))
        offsets = np.arange(first_offset, first_offset + len(values))
        return cls(values, offsets, lambda: offsets.astype(np.float64), stamped=False, decoded=decoded)
