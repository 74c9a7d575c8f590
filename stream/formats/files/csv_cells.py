"""What a CSV cell means. `encode_cell` is the rule, and `encode_column` reaches the same result faster."""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Floats, Ints
from stream.formats.files.columns import (
    NEEDS_ESCAPE,
    Column,
    as_one_text,
    concatenate,
    dictionary,
    json_strings,
    json_values,
    literal,
    patch,
    to_floats,
    to_seconds,
)
from stream.formats.files.numbers import NUMBER_LIKE, PLAIN_NUMBER, json_number

# Case matters, and some markers are absent: NA is a region, None a category, Nan a name and INF a log level.
MISSING = frozenset(
    {"", "-", "NaN", "nan", "NAN", "-nan", "NaT", "n/a", "N/A", "<NA>", "null", "Null", "NULL", "\\N"}
    | {"inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
_MAYBE_NOT_TEXT = rf"^(?:{NUMBER_LIKE}|(?i:true|false)|{'|'.join(map(re.escape, sorted(MISSING)))})$|{NEEDS_ESCAPE}"
# For each decimal mark, the numbers that need no more than that mark changed to a point.
_SIMPLE_NUMBER = {".": PLAIN_NUMBER, ",": PLAIN_NUMBER.replace(r"\.", ","), None: "-?(?:0|[1-9][0-9]*)"}


@dataclass(frozen=True)
class ColumnFormat:
    name: str
    exact: bool
    decimal_mark: str | None


class CsvColumn:
    def __init__(self, cells: Column, column: ColumnFormat) -> None:
        self.cells, self.format = cells, column
        if not (column.decimal_mark or column.exact) and self.numbers is None:
            self.coded  # noqa: B018 - a number that reads two ways is refused while the file is being read

    @cached_property
    def coded(self) -> tuple[list[Any], Ints]:
        distinct, codes = dictionary(self.cells)
        return json_values(encode_column(distinct, self.format)), codes

    @cached_property
    def numbers(self) -> Floats | None:
        mark = self.format.decimal_mark
        if self.format.exact or not _all_simple_numbers(self.cells, mark):
            return None
        return to_floats(self._filled(_with_points(self.cells, mark)).cast(pa.float64()))

    def seconds(self, *, zoned: bool) -> Floats | None:
        return to_seconds(self._filled(self.cells), zoned=zoned)

    def _filled(self, cells: Column) -> Column:
        filled = pc.binary_length(cells).cast("bool")
        return pc.if_else(filled, cells, pa.nulls(len(cells), cells.type)) if filled.false_count else cells


def encode_cell(cell: str, decimal_mark: str | None) -> bytes:
    """The JSON value of a trimmed cell."""
    if cell in MISSING:
        return b"null"
    if cell.lower() in ("true", "false"):
        return cell.lower().encode()
    number = json_number(cell, decimal_mark)
    return number.encode() if number else msgspec.json.encode(cell)


def encode_column(cells: Column, column: ColumnFormat) -> Column:
    """The JSON value of each cell."""
    if not column.exact and _all_simple_numbers(cells, column.decimal_mark):
        return _null_if_empty(cells, _with_points(cells, column.decimal_mark))
    # Text tends to repeat, so each distinct cell is looked at once.
    coded = pc.dictionary_encode(cells)
    distinct = pc.utf8_trim_whitespace(coded.dictionary)
    encoded = _null_if_empty(distinct, json_strings(distinct)) if column.exact else _encode_mixed(distinct, column)
    return encoded.take(coded.indices)


def _encode_mixed(cells: Column, column: ColumnFormat) -> Column:
    encoded = concatenate('"', cells, '"')
    special = pc.match_substring_regex(cells, _MAYBE_NOT_TEXT)
    if not special.true_count:
        return encoded
    simple = pc.match_substring_regex(cells, f"^{_SIMPLE_NUMBER[column.decimal_mark]}$")
    encoded = pc.if_else(simple, _with_points(cells, column.decimal_mark), encoded)
    return patch(encoded, pc.and_not(special, simple), cells, partial(encode_cell, decimal_mark=column.decimal_mark))


def _all_simple_numbers(cells: Column, decimal_mark: str | None) -> bool:
    """Whether every cell is a simple number or empty."""
    number = f"(?:{_SIMPLE_NUMBER[decimal_mark]})?"
    joined = as_one_text(cells, ";")
    if not pc.match_substring_regex(joined, f"^{number}(?:;{number})*$").true_count:
        return False
    return bytes(joined[0].as_buffer()).count(b";") == len(cells) - 1  # else one cell held several numbers


def _with_points(numbers: Column, decimal_mark: str | None) -> Column:
    return pc.replace_substring(numbers, ",", ".") if decimal_mark == "," else numbers


def _null_if_empty(cells: Column, encoded: Column) -> Column:
    filled = pc.binary_length(cells).cast("bool")
    return pc.if_else(filled, encoded, literal("null")) if filled.false_count else encoded
