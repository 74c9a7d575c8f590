"""The rows of a CSV file, a Parquet file or a DataFrame, which are columns already."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, overload

from detectors.arrays import Floats, Ints

BLOCK = 128  # rows that are written as JSON together


class Column(Protocol):
    @property
    def coded(self) -> tuple[list[Any], Ints]:
        """Its distinct values, as JSON would give them, and the position of each row's among them."""

    @property
    def numbers(self) -> Floats | None:
        """NaN where missing. None unless they can be had at once."""

    def seconds(self, *, zoned: bool) -> Floats | None:
        """Of times with a zone or, by the wall clock, with none. None unless they can be had at once."""


@dataclass
class Frame(Sequence[bytes]):
    """Pipelines read the columns. As a sequence it gives each row as the JSON that `send` publishes, on demand."""

    columns: Mapping[str, Column]  # by dotted name
    encode: Callable[[int, int], list[bytes]]  # the rows from one position to another
    rows: range
    broken: Mapping[int, bytes] = field(default_factory=dict)  # unreadable rows, by position
    _block: tuple[int, list[bytes]] = (-1, [])

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._encoded(self.rows.start, self.rows.stop))

    @overload
    def __getitem__(self, part: int) -> bytes: ...
    @overload
    def __getitem__(self, part: slice) -> "Frame": ...
    def __getitem__(self, part: int | slice) -> "bytes | Frame":
        if isinstance(part, slice):
            return replace(self, rows=self.rows[part], _block=(-1, []))
        block, place = divmod(self.rows[part] - self.rows.start, BLOCK)
        if block != self._block[0]:
            start = self.rows.start + block * BLOCK
            self._block = block, self._encoded(start, min(start + BLOCK, self.rows.stop))
        return self._block[1][place]

    def _encoded(self, start: int, stop: int) -> list[bytes]:
        records = self.encode(start, stop) if start < stop else []
        return list(map(self.broken.get, range(start, stop), records)) if self.broken else records
