"""Builds JSON text a column at a time, in Arrow arrays of strings."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
