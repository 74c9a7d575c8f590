"""Works out a CSV file's delimiter, header and decimal marks from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from stream.errors import Failure
from stream.formats.files.csv_cells import MISSING, ColumnFormat
from stream.formats.files.numbers import decimal_marks_shown, is_number

HEAD_LINES = 100
_DELIMITERS = "\t;,|"
_DATE_OR_TIME = re.compile(r"\d+([-/.])\w+\1\d+(\b|T)|\d+:\d\d")
_COMMA_AND_THREE_DIGITS = re.compile(r"\d,\d{3}")
_LONGEST_UNIT = 12


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int  # cells in a row; any after the last of `columns` come from trailing delimiters
    columns: list[ColumnFormat]
    lines_before_data: int


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    last_line: int

    @property
    def filled(self) -> int:
        """The first cell always counts, since pandas and R leave the index unnamed."""
        return 1 + sum(map(bool, self.cells[1:]))

    @property
    def extent(self) -> int:
        return max(i for i, cell in enumerate(self.cells, 1) if cell)


@dataclass(frozen=True)
class _Table:
    delimiter: str
    width: int
    header: _Row
    body: list[_Row]

    def column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.body if index < len(row.cells)]


def find_layout(head: Sequence[str], exact: Collection[str]) -> Layout:
    """Raises `Failure` if these lines hold no header, or one with a name twice."""
    tables = [table for delimiter in _DELIMITERS if (table := _find_table(head, delimiter))]
    table = max(tables, key=lambda t: (len(t.body), t.width), default=None) or _find_single_column(head)
    if not table:
        raise Failure(
            "it has no header row that fits the rows below. Start it with a row of column names, "
            "or give JSON Lines or Parquet"
        )
    names = _names(table)
    exact_names = set(map(_folded, exact))
    is_exact = [_folded(name) in exact_names for name in names]
    marks = _decimal_marks([[] if is_exact[i] else table.column(i) for i in range(len(names))], table.delimiter)
    last_heading = table.body[0] if _has_units_row(table) else table.header
    return Layout(table.delimiter, table.width, list(map(ColumnFormat, names, is_exact, marks)), last_heading.last_line)


def _split(head: Sequence[str], delimiter: str) -> list[_Row]:
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):  # a cell too long for the csv module: the rows before it will do
        for cells in reader:
            if any(trimmed := [cell.strip() for cell in cells]):
                rows.append(_Row(trimmed, reader.line_num))
    return rows


def _find_table(head: Sequence[str], delimiter: str) -> _Table | None:
    rows = _split(head, delimiter)
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    used = max(row.extent for row in rows if len(row.cells) == width)
    # The header may differ from the other rows in its trailing delimiters.
    fitting = [row for row in rows if len(row.cells) >= used and row.extent <= width]
    if not (header := _find_header([row for row in fitting if 2 * row.filled > used])):
        return None
    below = [row for row in rows if row.last_line > header.last_line]
    body = [row for row in below if len(row.cells) == width]
    return _Table(delimiter, width, header, body) if 2 * len(body) + 1 >= len(below) else None


def _find_single_column(head: Sequence[str]) -> _Table | None:
    rows = _split(head, ";")  # not a comma, which may be the decimal mark
    single = [row for row in rows if len(row.cells) == 1 and not _looks_split(row.cells[0])]
    if 2 * len(single) <= len(rows) or not (header := _find_header(single)):
        return None
    return _Table(";", 1, header, [row for row in single if row.last_line > header.last_line])


def _looks_split(cell: str) -> bool:
    return any(delimiter in cell for delimiter in _DELIMITERS) and not is_number(cell)


def _find_header(rows: list[_Row]) -> _Row | None:
    """Of the rows of names above the data, pick the fullest: titles and group headings have gaps."""
    are_names = [_holds_names(row, below) for row, below in zip(rows, [*rows[1:], None], strict=False)]
    # One or two rows with values may be details of the export, such as its date.
    data_start = next((i for i in range(len(rows)) if not any(are_names[i : i + 3])), None)
    if data_start is None:
        return max(rows, key=lambda row: row.filled, default=None)
    lines = {row.last_line for row in rows}
    return max(
        (row for row, is_names in zip(rows[:data_start], are_names, strict=False) if is_names),
        key=lambda row: (row.filled, not row.cells[0].startswith("# "), row.last_line + 1 in lines),
        default=None,
    )


def _holds_names(row: _Row, below: _Row | None) -> bool:
    values = list(filter(_is_value, row.cells))
    if not values or (len(values) > 1 and values == [str(i) for i in range(len(values))] == row.cells[-len(values) :]):
        return True  # the second case is how pandas heads columns that have no names
    # Whole numbers can be names, as in `time,50,95,99`, if a word above a value shows that this is no data row.
    pairs = zip(row.cells, below.cells if below else [], strict=False)
    return all(map(str.isdigit, values)) and any(_is_word(name) and _is_value(cell) for name, cell in pairs)


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(_DATE_OR_TIME.match(cell))


def _is_word(cell: str) -> bool:
    return cell not in MISSING and cell not in ("NA", "None") and not _is_value(cell)


def _has_units_row(table: _Table) -> bool:
    """Whether the row under the header has nothing but short words, each above a number or a time."""
    if len(table.body) < 2 or table.width == 1:
        return False
    pairs = [pair for pair in zip(table.body[0].cells, table.body[1].cells, strict=True) if pair[0] not in MISSING]
    return bool(pairs) and all(_is_word(u) and len(u) <= _LONGEST_UNIT and _is_value(cell) for u, cell in pairs)


def _names(table: _Table) -> list[str]:
    count = max(row.extent for row in [table.header, *table.body])
    names = [name or f"column_{i}" for i, name in enumerate(table.header.cells[:count], 1)]
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise Failure(f"{times} columns are named {name!r}. Give each column a name of its own")
    return names


def _folded(name: str) -> str:
    return "".join(name.split()).casefold()


def _decimal_marks(columns: list[list[str]], delimiter: str) -> list[str | None]:
    """A column's own cells decide, then those of the whole table, then what is usual with this delimiter."""
    shown = [decimal_marks_shown(cells) for cells in columns]
    anywhere = set().union(*shown)
    if len(anywhere) == 1:
        return [anywhere.pop()] * len(columns)
    if delimiter == ",":
        return ["."] * len(columns)
    return [
        marks.pop() if len(marks) == 1 else _usual_mark(cells, delimiter)
        for marks, cells in zip(shown, columns, strict=True)
    ]


def _usual_mark(cells: list[str], delimiter: str) -> str | None:
    """Semicolons go with decimal commas and tabs with points, so the other mark leaves the question open."""
    has_commas = any(_COMMA_AND_THREE_DIGITS.search(cell) and is_number(cell) for cell in cells)
    if delimiter == ";":
        return "," if has_commas else None
    return None if has_commas else "."
