"""Tells a file's format from its first bytes and hands it to the reader for that format."""

import codecs
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from gzip import BadGzipFile
from itertools import chain

from stream.errors import Failure
from stream.formats.files import otlp_frames
from stream.formats.files.json_values import read_json_values
from stream.formats.files.source import CHUNK_BYTES, Source, open_source, whole_lines
from stream.formats.known import METRIC_FORMATS, recognise
from stream.formats.records import Records

Progress = Callable[[float], None]

BATCH_RECORDS = 8192
BATCH_BYTES = 4 << 20

_OPENING_LINES = 10  # JSON Lines may start with fewer than this many lines of something else
_JSON_LINE = re.compile(rb'\s*\{\s*("[^"]|\}\s*$)')
_JSON_ACROSS_LINES = re.compile(rb'\s*((\[\s*){1,2}\{|\[\s*\]\s*\Z|\{[ \t]*[\r\n]\s*")')
_OTHER_FORMATS = {
    b"PK\x03\x04": "it is an .xlsx workbook or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "it is an .xls workbook. Save the sheet as CSV",
    b"\x28\xb5\x2f\xfd": "it is compressed with zstd. Unpack it, or pipe it in with zstdcat",
    b"\xfd7zXZ": "it is compressed with xz. Unpack it, or pipe it in with xzcat",
    b"BZh9": "it is compressed with bzip2. Unpack it, or pipe it in with bzcat",
    b"Obj\x01": "it is an Avro file. Convert it to JSON Lines or Parquet",
    b"ARROW1": "it is an Arrow or Feather file. Save it as Parquet",
}


def read_records(path: str, *, exact: Collection[str] = (), progress: Progress | None = None) -> Iterator[Records]:
    """As `read_events`, for a pipeline: the rows of a CSV or Parquet file stay columns."""
    offset = 0
    for values in _read_batches(path, exact, progress):
        yield Records.from_file(values, offset)
        offset += len(values)


def read_events(path: str, *, exact: Collection[str] = (), progress: Progress | None = None) -> Iterator[list[bytes]]:
    """Yield the data records of a file, or of `-`, in order and in batches. A row of CSV or Parquet is JSON.

    An unreadable record keeps its place, as its raw bytes, so that a record's position is its offset. CSV columns
    named in `exact` stay strings. `progress` gets the fraction done, if the size is known. Raises `Failure`, while
    iterating, if the file as a whole cannot be read.
    """
    return (list(batch) for rows in _read_batches(path, exact, progress) for batch in _batches(list(rows)))


def _read_batches(path: str, exact: Collection[str], progress: Progress | None) -> Iterator[Sequence[bytes]]:
    name = "standard input" if path == "-" else path
    try:
        with open_source(path) as source:
            for records in _read(source, exact):
                yield from _batches(records)
                if progress and source.size:
                    progress(source.fraction_done)
    except Failure as error:
        raise Failure(f"Cannot read {name}: {error}.") from error
    except UnicodeDecodeError as error:
        raise Failure(f"Cannot read {name}: it is not UTF-8 text. Save it as UTF-8 (in Excel, CSV UTF-8).") from error
    except IsADirectoryError as error:
        raise Failure(f"Cannot read {name}: it is a directory. Name a file in it.") from error
    except (EOFError, zlib.error, BadGzipFile) as error:
        raise Failure(f"Cannot read {name}: its gzip data is damaged or cut short. Copy it again.") from error
    except OSError as error:
        raise Failure(f"Cannot read {name}: {error.strerror or error}. Check the path and its permissions.") from error


def _read(source: Source, exact: Collection[str]) -> Iterator[Sequence[bytes]]:
    chunks = source.chunks()
    head = _read_head(chunks)
    chunks = chain([head], chunks)
    if not head.strip():
        raise Failure("it is empty. Check the export or command that wrote it")
    for signature, advice in _OTHER_FORMATS.items():
        if head.startswith(signature):
            raise Failure(advice)

    # pyarrow is imported only for the formats that need it.
    if head.startswith(b"PAR1\x15"):
        from stream.formats.files.parquet import read_parquet

        return read_parquet(source, chunks)
    if otlp_frames.begin(head):
        return otlp_frames.read(chunks)
    if _JSON_ACROSS_LINES.match(head) and not _has_metric_line(head, 1):
        return read_json_values(chunks)
    if _has_json_line(head) or _has_metric_line(head, _OPENING_LINES):
        return (list(filter(bytes.strip, block.splitlines())) for block in whole_lines(chunks))
    from stream.formats.files.csv_rows import read_csv

    return read_csv(whole_lines(chunks), exact)


def _read_head(chunks: Iterator[bytes]) -> bytes:
    """Read enough to tell the format and no more, since the rest may be slow to come."""
    head = b""
    for chunk in chunks:
        head = (head + chunk).removeprefix(codecs.BOM_UTF8)
        if len(head) >= CHUNK_BYTES or _has_json_line(head) or len(head.split(b"\n", _OPENING_LINES)) > _OPENING_LINES:
            break
    return head


def _has_json_line(head: bytes) -> bool:
    return any(map(_JSON_LINE.match, head.lstrip().splitlines()[:_OPENING_LINES]))


def _has_metric_line(head: bytes, lines: int) -> bool:
    opening = [line for line in head.splitlines()[:100] if line.strip() and not line.startswith(b"#")][:lines]
    return any(recognise(line) in METRIC_FORMATS for line in opening)


def _batches(records: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    large = isinstance(records, list) and len(records) > 1 and sum(map(len, records)) > BATCH_BYTES
    if large or len(records) > BATCH_RECORDS:
        middle = len(records) // 2
        yield from _batches(records[:middle])
        yield from _batches(records[middle:])
    elif records:
        yield records
