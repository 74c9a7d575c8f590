"""From Arrow arrays to numpy, and to JSON text, a column at a time."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Array, Floats, Ints

Column: TypeAlias = Any  # a pyarrow.Array; pyarrow ships no types
TEXT = pa.large_string()
NEEDS_ESCAPE = r'["\\\x00-\x1f]'


def text_column(values: Sequence[bytes]) -> Column:
    """Like `pa.array`, which imports pandas if it is installed, as does any Python value passed to a kernel."""
    offsets = np.zeros(len(values) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, values), np.int64, len(values)), out=offsets[1:])
    return pa.Array.from_buffers(TEXT, len(values), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(values))])


@lru_cache(maxsize=4096)
def literal(text: str) -> Any:
    return text_column([text.encode()])[0]


def concatenate(*parts: Column | str) -> Column:
    return pc.binary_join_element_wise(*(literal(p) if isinstance(p, str) else p for p in parts), literal(""))


def as_one_text(column: Column, separator: str) -> Column:
    """Join a column into a single cell. One regex call on that costs a fraction of a call for each cell."""
    offsets = pa.Array.from_buffers(pa.int64(), 2, [None, pa.py_buffer(np.array([0, len(column)], np.int64))])
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, column), literal(separator))


def patch(encoded: Column, where: Column, values: Column, encode: Callable[[Any], bytes]) -> Column:
    """Replace the cells that a column-wise shortcut gets wrong with `encode` of their values."""
    if not where.true_count:
        return encoded
    return pc.replace_with_mask(encoded, where, text_column([encode(v) for v in values.filter(where).to_pylist()]))


def json_strings(texts: Column) -> Column:
    needs_escape = pc.match_substring_regex(texts, NEEDS_ESCAPE)
    return patch(concatenate('"', texts, '"'), needs_escape, texts, msgspec.json.encode)


def json_objects(members: Mapping[str, Column]) -> Column:
    """Join columns of JSON values, which hold no Arrow nulls, into a column of objects."""
    parts: list[Column | str] = []
    for name, values in members.items():
        parts += [("," if parts else "{") + msgspec.json.encode(name).decode() + ":", values]
    return concatenate(*parts, "}")


def to_records(objects: Column) -> list[bytes]:
    records: list[bytes] = objects.cast(pa.large_binary()).to_pylist()
    return records


def json_values(encoded: Column) -> list[Any]:
    text = as_one_text(encoded, ",")[0].as_py()
    parsed: list[Any] = json.loads(f"[{text}]", parse_int=lambda digits: int(digits) if len(digits) < 400 else None)
    return parsed


def dictionary(column: Column) -> tuple[Column, Ints]:
    """The distinct values, null among them, and the position of each row's."""
    coded = pc.dictionary_encode(column, null_encoding="encode")
    return coded.dictionary, _buffer(coded.indices, np.int32).astype(np.int64)


def to_floats(column: Column) -> Floats:
    """Of a float64 column, with NaN for null."""
    return _with_nulls(column, _buffer(column, np.float64))


def to_seconds(column: Column, *, zoned: bool) -> Floats | None:
    """Of timestamps or ISO 8601 text, to the microsecond. None if any cell is not such a time."""
    try:
        column = column.cast(pa.timestamp("ns", "UTC" if zoned else None))
    except pa.ArrowInvalid:
        return None
    seconds, nanoseconds = np.divmod(_buffer(column, np.int64), 10**9)
    return _with_nulls(column, seconds + (nanoseconds + 500) // 1000 / 1e6)


def _buffer(column: Column, dtype: Any) -> Array:
    """Unlike `to_numpy`, this does not import pandas."""
    return np.frombuffer(column.buffers()[1] or b"", dtype)[column.offset : column.offset + len(column)]


def _with_nulls(column: Column, numbers: Floats) -> Floats:
    if not column.null_count:
        return numbers
    return np.where(_buffer(column.is_valid().cast(pa.uint8()), np.uint8), numbers, np.nan)
