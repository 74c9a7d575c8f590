"""CSV rows as frames.

Arrow parses blocks of whole records. It can neither skip a space before a quote nor recover from a quote that never
closes, so the rare lines with such quotes, and cells that span lines, go through the csv module first. Arrow's own
streaming reader is not used: it reads far ahead on a thread that cannot be stopped.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from stream.formats.files.columns import TEXT, json_objects, text_column, to_records
from stream.formats.files.csv_cells import CsvColumn, encode_column
from stream.formats.files.csv_layout import HEAD_LINES, Layout, find_layout
from stream.formats.frame import Frame
from stream.formats.values import MOST_FIELDS

_TOTALS = re.compile(rb'[ "]*(grand )?(totals?|sum):?[ "]*[,;\t|]', re.IGNORECASE)


@dataclass
class _Block:
    rows: list[bytes] = field(default_factory=list)
    broken: dict[int, bytes] = field(default_factory=dict)  # records with bad quotes, by position among all
    unfinished: list[bytes] = field(default_factory=list)  # lines whose meaning depends on what follows


def read_csv(blocks: Iterable[bytes], exact: Collection[str]) -> Iterator[Sequence[bytes]]:
    """Yield the records in blocks of whole lines."""
    line_blocks = map(_lines, blocks)
    head: list[bytes] = []
    for lines in line_blocks:
        head += lines
        if len(head) >= HEAD_LINES:
            break
    layout = find_layout([line.decode() + "\n" for line in head[:HEAD_LINES]], exact)

    block = _Block()
    for lines in chain([head[layout.lines_before_data :]], line_blocks):
        block = _group(block.unfinished + lines, layout, at_end=False)
        yield _frame(block, layout)
    yield _frame(_group(block.unfinished, layout, at_end=True), layout)


def _lines(block: bytes) -> list[bytes]:
    block.decode()  # raises unless it is UTF-8, so that Arrow need not check each cell
    return block.splitlines() if b"\r" in block else block.removesuffix(b"\n").split(b"\n")


def _group(lines: list[bytes], layout: Layout, *, at_end: bool) -> _Block:
    """Group lines into rows that Arrow reads as they are meant, leaving out empty ones."""
    block, done = _Block(), 0
    filler = f'{layout.delimiter} \t"\x1a'.encode()
    for start in _lines_with_odd_quotes(lines, layout.delimiter):
        if start < done:
            continue
        block.rows += [line for line in lines[done:start] if line.lstrip(filler)]
        cells, done = _read_row(lines, start, layout.delimiter)
        if cells is None and done == len(lines) and not at_end:
            block.unfinished = lines[start:]
            return block
        if cells is None:
            done = start + 1  # a stray quote costs only its own line
        if cells is None or (len(cells) != layout.width and "".join(cells).strip()):
            block.broken[len(block.rows) + len(block.broken)] = b"\n".join(lines[start:done])
        elif "".join(cells).strip():
            block.rows.append(_write_row(cells, layout.delimiter))
    block.rows += [line for line in lines[done:] if line.lstrip(filler)]
    # A spreadsheet's closing row of totals would be the biggest outlier in the file. It is dropped if nothing follows.
    if block.rows and _TOTALS.match(block.rows[-1]) and len(block.rows) + len(block.broken) - 1 not in block.broken:
        block.unfinished = block.rows.pop().splitlines()
    return block


def _lines_with_odd_quotes(lines: list[bytes], delimiter: str) -> list[int]:
    column = text_column(lines)
    if b'"' not in bytes(column.buffers()[2]):
        return []
    cell = f'(?:"(?:[^"]|"")*" *| *(?:[^ "{delimiter}][^{delimiter}]*)?)'
    regular = pc.match_substring_regex(column.cast(pa.large_binary()), f"^{cell}(?:[{delimiter}]{cell})*$")
    positions: list[int] = pc.indices_nonzero(pc.invert(regular)).to_pylist()
    return positions


def _read_row(lines: list[bytes], start: int, delimiter: str) -> tuple[list[str] | None, int]:
    """The cells of the row that starts at this line, or None if its quotes are bad, and where reading ended."""
    following = (lines[i].decode() + "\n" for i in range(start, len(lines)))
    # Strictness stops an open quote from swallowing later rows. It also forbids `"a" ,`, so others go without.
    is_open = lines[start].count(b'"') % 2 == 1
    reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=is_open)
    try:
        cells = next(reader)
    except csv.Error:
        cells = None
    if not is_open and cells and (reader.line_num > 1 or cells[-1].endswith("\n")):
        return None, start + 1
    return cells, start + reader.line_num


def _write_row(cells: list[str], delimiter: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL, lineterminator="").writerow(cells)
    return text.getvalue().encode()


def _frame(block: _Block, layout: Layout) -> Sequence[bytes]:
    if not block.rows:
        return list(block.broken.values())
    table, ragged = _parse(block.rows, layout)
    count, broken = len(block.rows) + len(block.broken), block.broken
    if ragged or broken:  # each stands as a row of empty cells
        places = np.delete(np.arange(count), list(broken)).tolist()
        broken = dict(sorted((broken | {places[i]: block.rows[i] for i in ragged}).items()))
        rows, empty = (
            iter(np.delete(np.arange(len(block.rows)), ragged).tolist()),
            _write_row([""] * layout.width, layout.delimiter),
        )
        table, _ = _parse([empty if place in broken else block.rows[next(rows)] for place in range(count)], layout)
    columns = {
        each.name: CsvColumn(cells.chunk(0), each) for each, cells in zip(layout.columns, table.columns, strict=False)
    }

    def encode(start: int, stop: int) -> list[bytes]:
        return to_records(
            json_objects({name: encode_column(c.cells[start:stop], c.format) for name, c in columns.items()})
        )

    frame = Frame(columns, encode, range(count), broken)
    return frame if len(columns) <= MOST_FIELDS else list(frame)


def _parse(rows: list[bytes], layout: Layout) -> tuple[Any, list[int]]:
    """A table of strings, and the positions of the rows left out for having the wrong number of cells."""
    ragged: list[int] = []

    def note_ragged(row: Any) -> str:
        ragged.append(row.number - 1)
        return "skip"

    # Arrow's I/O thread may be the last to hold this buffer, and freeing a Python one there can abort an exit.
    data = pa.BufferOutputStream()
    size = data.write(b"\n".join([*rows, b""]))
    names = [str(i) for i in range(layout.width)]
    table = pyarrow.csv.read_csv(
        data.getvalue(),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=size + 1),
        pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=note_ragged),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
    )
    return table.combine_chunks(), ragged
