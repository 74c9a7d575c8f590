"""Parquet rows as JSON objects."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import types

from stream.errors import Failure
from stream.formats.files.columns import (
    TEXT,
    Column,
    concatenate,
    json_objects,
    json_strings,
    literal,
    text_column,
    to_records,
)
from stream.formats.files.source import CHUNK_BYTES, Source

_MOST_ROWS = 8192
_DIGITS_OF_SECOND = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def read_parquet(source: Source, chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    if source.size and not source.compressed:
        yield from _read(source.file, source)
        return
    with tempfile.TemporaryFile() as copy:  # the index is at the end of a Parquet file, so it cannot be streamed
        copy.writelines(chunks)
        yield from _read(copy, source)


def _read(file: IO[bytes], source: Source) -> Iterator[list[bytes]]:
    try:
        parquet = pq.ParquetFile(file, buffer_size=CHUNK_BYTES // 16, pre_buffer=False)
        done = 0
        for index in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(index)
            rows = min(_MOST_ROWS, 1 + 2 * CHUNK_BYTES * group.num_rows // max(group.total_byte_size, 1))
            for batch in parquet.iter_batches(rows, row_groups=[index], use_threads=False):
                done += batch.num_rows
                source.fraction_done = done / parquet.metadata.num_rows
                yield to_records(_objects(batch.schema.names, batch.columns))
    except (pa.ArrowException, OSError) as error:
        raise Failure(f"its Parquet data is damaged or unsupported ({str(error).strip()}). Export it again") from error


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
