"""Event times, as seconds since the epoch."""

import math
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from itertools import repeat
from operator import sub
from zoneinfo import ZoneInfo

import numpy as np

from detectors.arrays import Floats
from stream.events.values import to_number

EPOCH = datetime(1970, 1, 1)
EARLIEST, LATEST = -6e10, 2.5e11  # a little inside the years 1 to 9999


class Spelling(StrEnum):
    EPOCH = "epoch"
    ZONED = "ISO 8601"
    LOCAL = "ISO 8601 with no zone"


def spelling_of(value: object) -> Spelling | None:
    if not math.isnan(to_number(value)):
        return Spelling.EPOCH
    if moment := _from_text(value):
        return Spelling.ZONED if moment.tzinfo else Spelling.LOCAL
    return None


def to_time(value: object, zone: ZoneInfo) -> float:
    """One time in any spelling; NaN if it is none."""
    number = to_number(value)
    if not math.isnan(number):
        return float(from_epochs(np.array([number]))[0])
    moment = _from_text(value)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp() if moment else math.nan


def from_epochs(numbers: Floats) -> Floats:
    """Seconds, milliseconds, microseconds or nanoseconds: whichever gives a date before the year 5000."""
    size = abs(numbers)
    per_second: Floats = np.select([size < 1e11, size < 1e14, size < 1e17], [1, 1e3, 1e6], 1e9)
    return numbers / per_second


def from_zoned(moments: list[datetime]) -> Floats:
    return np.fromiter(map(datetime.timestamp, moments), np.float64, len(moments))


def from_local(moments: list[datetime], zone: ZoneInfo) -> Floats:
    local = np.fromiter(map(timedelta.total_seconds, map(sub, moments, repeat(EPOCH))), np.float64, len(moments))
    if zone.key == "UTC":
        return local
    # Clocks only change on a quarter of an hour, so one look-up serves all events within it.
    _, first, quarter = np.unique(local // 900, return_index=True, return_inverse=True)
    shifts = np.array([(zone.utcoffset(moments[i]) or timedelta()).total_seconds() for i in first])
    local -= shifts[quarter]
    return local


def to_local(seconds: Floats, zone: ZoneInfo) -> Floats:
    """What a wall clock in `zone` shows at these times, as seconds since it showed the start of 1970."""
    if zone.key == "UTC":
        return seconds
    quarters, quarter = np.unique(seconds // 900, return_inverse=True)
    moments = (datetime.fromtimestamp(900 * start, zone) for start in quarters.tolist())
    shifts: Floats = np.array([(moment.utcoffset() or timedelta()).total_seconds() for moment in moments])[quarter]
    return seconds + shifts


def iso(seconds: float) -> str:
    moment = EPOCH.replace(tzinfo=UTC) + timedelta(milliseconds=round(seconds * 1000))
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds").replace("+00:00", "Z")


def _from_text(value: object) -> datetime | None:
    try:
        return datetime.fromisoformat(value.strip()) if isinstance(value, str) else None
    except ValueError:
        return None
