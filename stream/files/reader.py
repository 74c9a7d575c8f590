"""Tells a file's format and hands it to the reader for that format."""

import csv
import io
import re
import sys
from collections.abc import Callable, Collection, Iterator
from itertools import islice

import msgspec

from stream.errors import Failure

NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]\d+)?")
WORDS = {"": None, "nan": None, "n/a": None, "#n/a": None, "null": None, "true": True, "false": False}


def read_events(
    path: str, *, exact: Collection[str] = (), progress: Callable[[float], None] | None = None
) -> Iterator[list[bytes]]:
    """Yield the data records of a CSV, JSON Lines or Parquet file, or of `-`, as batches of JSON."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            events = _events(file, path, {name.strip().lower() for name in exact})
            while batch := list(islice(events, 4096)):
                yield batch
    except OSError as error:
        raise Failure(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if progress:
        progress(1.0)


def _events(file: io.BufferedReader, path: str, exact: set[str]) -> Iterator[bytes]:
    head = file.peek()
    if head.startswith(b"PAR1"):
        import pyarrow.parquet as pq

        for batch in pq.ParquetFile(path).iter_batches(4096):
            yield from map(msgspec.json.encode, batch.to_pylist())
    elif re.search(rb"(?m)^\s*\{", head):
        yield from filter(None, map(bytes.strip, file))
    else:
        rows = filter(any, csv.reader(io.TextIOWrapper(file, "utf-8-sig", newline="")))
        names = [name.strip() for name in next(rows, [])]
        for row in rows:
            if len(row) == len(names):
                pairs = zip(names, row, strict=True)
                yield msgspec.json.encode({n: c if n.lower() in exact else _value(c) for n, c in pairs})
            else:
                yield ",".join(row).encode()


def _value(cell: str) -> object:
    return msgspec.Raw(cell) if NUMBER.fullmatch(cell) else WORDS.get(cell.lower(), cell)
