"""Arrow tables as frames, and the JSON value of each Arrow type."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from detectors.arrays import Floats, Ints
from stream.errors import Failure
from stream.formats.files.columns import (
    TEXT,
    Column,
    concatenate,
    dictionary,
    json_objects,
    json_strings,
    json_values,
    literal,
    text_column,
    to_floats,
    to_records,
    to_seconds,
)
from stream.formats.frame import Frame
from stream.formats.values import DEEPEST, MOST_FIELDS, Path

_DIGITS_OF_SECOND = {"s": 0, "ms": 3, "us": 6, "ns": 9}


class ArrowColumn:
    def __init__(self, array: Column) -> None:
        self.array = array.dictionary_decode() if types.is_dictionary(array.type) else array

    @cached_property
    def coded(self) -> tuple[list[Any], Ints]:
        kind = self.array.type
        if types.is_integer(kind) or types.is_boolean(kind) or types.is_string(kind) or types.is_large_string(kind):
            distinct, codes = dictionary(self.array)
            return distinct.to_pylist(), codes
        distinct, codes = dictionary(_encode(self.array))
        return json_values(distinct), codes

    @cached_property
    def numbers(self) -> Floats | None:
        kind = self.array.type
        if types.is_integer(kind) or types.is_float64(kind):
            return to_floats(self.array.cast(pa.float64(), safe=False))
        if types.is_float32(kind) or types.is_decimal(kind):  # by their digits, so that 0.1 stays 0.1
            return to_floats(self.array.cast(TEXT).cast(pa.float64()))
        return None

    def seconds(self, *, zoned: bool) -> Floats | None:
        kind = self.array.type
        readable = bool(kind.tz) == zoned if types.is_timestamp(kind) else kind in (pa.string(), TEXT)
        return to_seconds(self.array, zoned=zoned) if readable else None


def to_frame(table: Any) -> Sequence[bytes]:
    arrays = [column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column for column in table.columns]
    names = table.schema.names
    if not names:
        return [b"{}"] * table.num_rows

    def encode(start: int, stop: int) -> list[bytes]:
        return to_records(_objects(names, [array[start:stop] for array in arrays]))

    encode(0, 0)  # refuses what cannot be encoded
    leaves = list(_leaves(names, arrays))
    if len(leaves) > MOST_FIELDS or any(types.is_map(array.type) for _, array in leaves):
        return encode(0, table.num_rows)
    return Frame({".".join(path): ArrowColumn(array) for path, array in leaves}, encode, range(table.num_rows))


def _leaves(names: Sequence[str], arrays: Sequence[Column], above: Path = ()) -> Iterator[tuple[Path, Column]]:
    for name, array in zip(names, arrays, strict=True):
        if types.is_struct(array.type) and len(above) + 1 < DEEPEST:
            yield from _leaves([member.name for member in array.type], array.flatten(), (*above, name))
        else:
            yield (*above, name), array


def _objects(names: Sequence[str], columns: Sequence[Column]) -> Column:
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise Failure(f"{times} columns are named {name!r}. Give each column a name of its own")
    return json_objects(dict(zip(names, map(_encode, columns), strict=True)))


def _encode(column: Column) -> Column:
    """The JSON value of each cell."""
    encoded = _encode_present(column)
    return pc.coalesce(encoded, literal("null")) if encoded.null_count else encoded


def _encode_present(column: Column) -> Column:
    """The JSON value of each cell, or an Arrow null where it has none."""
    kind = column.type
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_decimal(kind) or types.is_null(kind):
        return column.cast(TEXT)
    if types.is_floating(kind):
        column = column.cast(pa.float32()) if types.is_float16(kind) else column
        return _only(pc.is_finite(column), column.cast(TEXT))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return json_strings(column.cast(TEXT))
    if types.is_timestamp(kind):
        in_utc = column.cast(pa.timestamp(kind.unit)).cast(TEXT)
        return concatenate('"', pc.binary_replace_slice(in_utc, 10, 11, "T"), 'Z"' if kind.tz else '"')
    if types.is_date(kind) or types.is_time(kind):
        return concatenate('"', column.cast(TEXT), '"')
    if types.is_duration(kind):
        return concatenate(column.cast(pa.int64()).cast(TEXT), f"e-{_DIGITS_OF_SECOND[kind.unit]}")
    if types.is_dictionary(kind):
        return _encode_present(column.dictionary_decode())
    if types.is_struct(kind):
        return _only(column.is_valid(), _objects([member.name for member in kind], column.flatten()))
    if types.is_map(kind):
        keys = column.keys.cast(TEXT)
        return _enclose("{", column, concatenate(json_strings(keys), ":", _encode(column.items)), "}")
    if types.is_nested(kind):
        lists = column.cast(pa.large_list(kind.value_type))
        return _enclose("[", lists, _encode(lists.values), "]")
    return text_column([msgspec.json.encode(_readable(value)) for value in column.to_pylist()])


def _only(present: Column, encoded: Column) -> Column:
    return pc.if_else(present, encoded, literal("null")) if present.true_count < len(present) else encoded


def _enclose(opening: str, containers: Column, items: Column, closing: str) -> Column:
    grouped = pa.LargeListArray.from_arrays(containers.offsets.cast(pa.int64()), items)
    return _only(containers.is_valid(), concatenate(opening, pc.binary_join(grouped, literal(",")), closing))


def _readable(value: Any) -> Any:
    """Older writers store text as plain bytes. Bytes that are not text are escaped, so that ids stay distinct."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
