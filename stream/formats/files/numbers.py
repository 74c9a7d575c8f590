"""Numbers as people and spreadsheets spell them. The public patterns suit both Python's `re` and Arrow's RE2."""

import re
from collections.abc import Iterable
from functools import cache

from stream.errors import Failure

# An exponent needs a point or a sign, because `12e45` is more often a hexadecimal id.
PLAIN_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][+-]?[0-9]+)?|[eE][+-][0-9]+)?"

_MINUS = "\N{MINUS SIGN}"
_UNITS = "$€£¥₹%"
_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
# Everything that `json_number` accepts matches this, and dates do not.
NUMBER_LIKE = rf"[-({_MINUS}{_UNITS}{_GAPS}]*[0-9.,{_GAPS}]+(?:[eE][+-]?[0-9]+)?[-){_UNITS}{_GAPS}]*"

_NUMBER_LIKE = re.compile(NUMBER_LIKE)
_PLAIN_NUMBER = re.compile(PLAIN_NUMBER)
_UNIT = re.compile(rf"[{_GAPS}]?[{_UNITS}][{_GAPS}]?")
_NEGATIVE = re.compile(rf"[-{_MINUS}](.+)|\((.+)\)|(.+)-")
_IP_ADDRESS = re.compile(r"[0-9]+(\.[0-9]+){3}")


def json_number(cell: str, decimal_mark: str | None) -> str | None:
    """Respell a cell as a JSON number, or return None if it is not a number.

    With no known `decimal_mark`, a cell that reads differently with a point and with a comma raises `Failure`.
    """
    if decimal_mark:
        return _read(cell, decimal_mark) or (cell if _PLAIN_NUMBER.fullmatch(cell) else None)
    with_point, with_comma = _read(cell, "."), _read(cell, ",")
    if with_point and with_comma and with_point != with_comma:
        raise Failure(
            f"{cell} may mean {with_point} or {with_comma}, and the first rows do not show which. "
            "Save it with commas between columns, decimal points and no thousands separators"
        )
    return with_point or with_comma


def is_number(cell: str) -> bool:
    return bool(_read(cell, ".") or _read(cell, ","))


def decimal_marks_shown(cells: Iterable[str]) -> set[str]:
    """The marks that some cell cannot be read without: `12,5` shows a comma, and `1,234` shows nothing."""
    readings = {(bool(_read(cell, ".")), bool(_read(cell, ","))) for cell in cells}
    return {"." if with_point else "," for with_point, with_comma in readings if with_point != with_comma}


def _read(cell: str, decimal_mark: str) -> str | None:
    if not _NUMBER_LIKE.fullmatch(cell) or _IP_ADDRESS.fullmatch(cell):
        return None
    sign, magnitude = "", _UNIT.sub("", cell, count=1)
    if negative := _NEGATIVE.fullmatch(magnitude):
        sign, magnitude = "-", "".join(negative.groups(""))
    if not (parts := _magnitude(decimal_mark).fullmatch(magnitude)):
        return None
    whole = "".join(filter(str.isdigit, parts["whole"])) or "0"
    number = sign + whole + parts["rest"].replace(",", ".")
    return number if _PLAIN_NUMBER.fullmatch(number) else None


@cache
def _magnitude(decimal_mark: str) -> re.Pattern[str]:
    gap = f"[{_GAPS}{',' if decimal_mark == '.' else '.'}]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+"
    return re.compile(rf"(?=[0-9.,])(?P<whole>{whole})(?P<rest>(?:[{decimal_mark}][0-9]+)?(?:[eE][+-]?[0-9]+)?)")
