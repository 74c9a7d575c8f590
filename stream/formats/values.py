"""The slow and forgiving way to read one record, and what each role makes of a single value."""

import json
import math
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import numpy as np

from stream.formats.records import Category, Document, Fault

LARGEST_RECORD = 8 << 20  # bytes; Kafka's own default is 1 MB
MOST_FIELDS = 2000
DEEPEST = 8  # an object nested deeper is one opaque value
MOST_NESTED = 100  # well within what recursive code can follow from anywhere in a program
LONGEST_CATEGORY = 256
BLANKS = ("", "-", "n/a", "N/A", "null", "NULL", "nan", "NaN")  # say nothing about what a field is
KEY_JOINT = "\x1f"  # between the parts of a key; unlike the slash that people see, it is in none of them

Path = tuple[str, ...]
Leaves = dict[str, tuple[Path, Any]]  # by dotted name
PLAIN = (int, float, bool, type(None), list, dict)
ABSENT = ((), None)


class Unreadable(Exception):
    def __init__(self, reason: Fault) -> None:
        self.reason = reason


def parse(record: Document) -> Leaves:
    event = record if isinstance(record, dict) else load_json(record or b"")
    if not isinstance(event, dict):
        raise Unreadable(Fault.NOT_AN_OBJECT)
    if (not isinstance(record, bytes) or record.count(b"{") + record.count(b"[") > MOST_NESTED) and _too_deep(event):
        raise Unreadable(Fault.TOO_DEEP)
    leaves = list(islice(_leaves(event), MOST_FIELDS + 1))
    if len(leaves) > MOST_FIELDS:
        raise Unreadable(Fault.TOO_MANY_FIELDS)
    return {".".join(path): (path, value) for path, value in leaves}


def load_json(record: bytes) -> Any:
    """Unlike the fast decoder, this takes the NaN and Infinity that Python producers write."""
    if len(record) > LARGEST_RECORD:
        raise Unreadable(Fault.TOO_LARGE)
    try:
        return json.loads(record)
    except ValueError:
        raise Unreadable(Fault.NEEDS_REGISTRY if record[:1] == b"\0" and len(record) >= 5 else Fault.NOT_JSON) from None
    except RecursionError:
        raise Unreadable(Fault.TOO_DEEP) from None


def to_json(record: Document) -> bytes | None:
    return json.dumps(record, default=_plain).encode() if isinstance(record, dict) else record


def _too_deep(event: dict[str, Any]) -> bool:
    level: list[Any] = [event]
    for _ in range(MOST_NESTED):
        inside = chain.from_iterable(outer.values() if isinstance(outer, dict) else outer for outer in level)
        level = [value for value in inside if isinstance(value, dict | list)]
        if not level:
            break
    return bool(level)


def _leaves(event: dict[str, Any], above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, value in event.items():
        path = (*above, encodable(str(name)))
        if isinstance(value, dict) and len(path) < DEEPEST:
            yield from _leaves(value, path)
        else:
            yield (
                path,
                encodable(value) if isinstance(value, str) else value if type(value) in PLAIN else _plain(value),
            )


def _plain(value: Any) -> Any:
    """What JSON would give for a value of a decoded record."""
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64):
        return value.item()
    if isinstance(value, float | Decimal):
        return float(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, tuple | set | np.ndarray):
        return list(value)
    return None if str(value) in ("NaT", "<NA>") else value.isoformat() if isinstance(value, date) else str(value)


def to_number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return math.nan
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def to_category(value: object) -> Category:
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    return str(value)[:LONGEST_CATEGORY] if isinstance(value, str | int | float) and value == value else None


def to_scalar(value: object) -> object:
    return None if isinstance(value, list | dict) or value != value else value


def to_kept(value: object) -> object:
    """What JSON and MessagePack both carry exactly. A list, or a number too long for them, becomes its JSON text."""
    if isinstance(value, list | dict) or (isinstance(value, int) and not -(2**63) <= value < 2**64):
        return json.dumps(value, default=_plain)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def is_blank(value: object) -> bool:
    return value is None or value != value or value in BLANKS


def to_key(value: object) -> str:
    """Events with no key share the empty one."""
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, default=_plain)


def encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
