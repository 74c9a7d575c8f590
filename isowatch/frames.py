"""A caller's table or list, as batches of records."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import pyarrow as pa

from stream.formats.files.arrow import to_frame
from stream.formats.records import Document, Records
from stream.pipeline.roles import time_rank

BATCH_ROWS = 8192


def batches(frame: Any, first_offset: int) -> Iterator[Records]:
    rows = _rows(frame)
    for start in range(0, len(rows), BATCH_ROWS):
        part = rows[start : start + BATCH_ROWS]
        yield Records.from_file(part if isinstance(part, list) else to_frame(part), first_offset + start)


def _rows(frame: Any) -> Any:
    """An Arrow table, or a list of records."""
    if hasattr(frame, "to_frame"):  # a series
        frame = frame.to_frame(frame.name or "value")
    if (polars := sys.modules.get("polars")) and isinstance(frame, polars.DataFrame):
        return frame.to_arrow()  # with plain strings, since pyarrow cannot decode a dictionary of string views
    if (pandas := sys.modules.get("pandas")) and isinstance(frame, pandas.DataFrame):
        return _from_pandas(frame)
    if hasattr(frame, "__arrow_c_stream__"):
        return pa.table(frame)
    if isinstance(frame, Sequence) and not isinstance(frame, str | bytes):
        return list(map(_record, frame))
    raise TypeError(f"Expected a pandas, Polars or Arrow table, or a list of dicts, not {type(frame).__name__}.")


def _record(record: object) -> Document:
    """Bytes are a record as Kafka would deliver it. Anything else but a mapping is rejected as it would be in JSON."""
    if isinstance(record, Mapping):
        return dict(record)
    return record if isinstance(record, bytes) else msgspec.json.encode(record, enc_hook=str)


def _from_pandas(frame: Any) -> Any:
    """A named index is a column, and an unnamed index of times is the event time. Any other is left out."""
    has_time = any(time_rank(str(name)) is not None for name in frame.columns)
    if frame.index.names == [None] and frame.index.dtype.kind == "M" and not has_time:
        frame = frame.rename_axis("timestamp")
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    frame = frame.rename(columns=str)
    try:
        return pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # a column mixes types, as with "n/a" among numbers
        return frame.convert_dtypes().astype(object).where(frame.notna(), None).to_dict("records")
