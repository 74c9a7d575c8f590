"""Parquet files."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from stream.errors import Failure
from stream.formats.files.arrow import to_frame
from stream.formats.files.source import CHUNK_BYTES, Source

_MOST_ROWS = 8192


def read_parquet(source: Source, chunks: Iterable[bytes]) -> Iterator[Sequence[bytes]]:
    if source.size and not source.compressed:
        yield from _read(source.file, source)
        return
    with tempfile.TemporaryFile() as copy:  # the index is at the end of a Parquet file, so it cannot be streamed
        copy.writelines(chunks)
        yield from _read(copy, source)


def _read(file: IO[bytes], source: Source) -> Iterator[Sequence[bytes]]:
    try:
        parquet = pq.ParquetFile(file, buffer_size=CHUNK_BYTES // 16, pre_buffer=False)
        done = 0
        for index in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(index)
            rows = min(_MOST_ROWS, 1 + 2 * CHUNK_BYTES * group.num_rows // max(group.total_byte_size, 1))
            for batch in parquet.iter_batches(rows, row_groups=[index], use_threads=False):
                done += batch.num_rows
                source.fraction_done = done / parquet.metadata.num_rows
                yield to_frame(batch)
    except (pa.ArrowException, OSError) as error:
        raise Failure(f"its Parquet data is damaged or unsupported ({str(error).strip()}). Export it again") from error
