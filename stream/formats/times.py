"""Event times, as seconds since the epoch."""

import math
import re
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from itertools import repeat
from operator import sub
from zoneinfo import ZoneInfo

import numpy as np

from detectors.arrays import Floats
from stream.formats.values import to_number

EPOCH, UTC_ZONE = datetime(1970, 1, 1), ZoneInfo("UTC")
EARLIEST, LATEST = -6e10, 2.5e11  # a little inside the years 1 to 9999

DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y", "%d.%m.%Y", "%d.%m.%y")
MONTH_FIRST = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y")
YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%b-%d", "%Y/%b/%d", "%Y %b %d")
IN_WORDS = ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d/%b/%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y")
DATES = (*YEAR_FIRST, *DAY_FIRST, *MONTH_FIRST, *IN_WORDS, *(date.replace("%b", "%B") for date in IN_WORDS))
HOURS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S %z", "%H:%M:%S%z", "%H:%M:%S.%f %z")
HOUR_OF_DAY = re.compile(r"(?P<joint>,? |T|:)(?P<hour>\d\d?:\d\d.*)")
HOUR_ALONE = re.compile(r"\s*(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*(?:([AP])M)?\s*", re.IGNORECASE)
COMPACT = {8: "%Y%m%d", 14: "%Y%m%d%H%M%S"}  # by length; as epochs these would be in 1970 or after 2600
SPREADSHEET, SPREADSHEET_EPOCH = "excel", datetime(1899, 12, 30)


class Spelling(StrEnum):
    EPOCH = "epoch"
    ZONED = "ISO 8601"
    LOCAL = "ISO 8601 with no zone"
    FORMATTED = "formatted"


def spelling_of(value: object) -> Spelling | None:
    """Of the spellings that need no format."""
    if not math.isnan(to_number(value)):
        return None if formats_of(value) else Spelling.EPOCH
    if moment := _from_iso(value):
        return Spelling.ZONED if moment.tzinfo else Spelling.LOCAL
    return None


def formats_of(value: object) -> list[str]:
    """The `strptime` formats that fit. There are two where day and month could be swapped."""
    text = _tidied(value)
    if text.isdecimal() or not 6 <= len(text) <= 50:
        return [form for form in [COMPACT.get(len(text))] if form and text[:2] == "20" and _from_format(text, form)]
    parts = HOUR_OF_DAY.search(text, 6)
    dates = [form for form in DATES if _from_format(text[: parts.start()] if parts else text, form)]
    dates = dates if dates[:1] and dates[0] in DAY_FIRST else dates[:1]
    if not parts or not dates:
        return dates
    hours = [form for form in HOURS if _from_format(parts["hour"], form)][:1]
    return [date + parts["joint"] + hour for date in dates for hour in hours]


def is_date(text: str) -> bool:
    return math.isnan(to_number(text)) and bool(_from_iso(text) or formats_of(text))


def to_time(value: object, zone: ZoneInfo, form: str | None = None) -> float:
    """One time, in this format or any spelling that needs none; NaN if it is no time."""
    number = to_number(value)
    if form == SPREADSHEET:
        moment = SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400)) if 0 < number < 1e6 else None
    elif form:
        moment = _from_format(_tidied(value), form) or _from_variant(value, form) or _from_iso(value)
    elif math.isnan(number):
        moment = _from_iso(value)
    else:
        return from_epoch(number)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp() if moment else math.nan


def from_formatted(cells: list[object], zone: ZoneInfo, form: str | None) -> Floats:
    seconds = {cell: to_time(cell, zone, form) for cell in set(cells)}
    return np.fromiter(map(seconds.__getitem__, cells), np.float64, len(cells))


def at_hours(midnights: Floats, cells: list[object], zone: ZoneInfo) -> Floats:
    """For a time that comes as two fields, a date and an hour of the day."""
    seconds = {cell: _since_midnight(cell) for cell in set(cells)}
    moments = midnights + np.fromiter(map(seconds.__getitem__, cells), np.float64, len(cells))
    known = ~np.isnan(moments)
    start, end = midnights[known], moments[known]
    moments[known] -= (to_local(end, zone) - end) - (to_local(start, zone) - start)  # the clocks changed that day
    return moments


def from_epoch(number: float) -> float:
    size = abs(number)
    return number / (1 if size < 1e11 else 1e3 if size < 1e14 else 1e6 if size < 1e17 else 1e9)


def from_epochs(numbers: Floats) -> Floats:
    """Seconds, milliseconds, microseconds or nanoseconds: whichever gives a date before the year 5000."""
    size = abs(numbers)
    per_second: Floats = np.select([size < 1e11, size < 1e14, size < 1e17], [1, 1e3, 1e6], 1e9)
    return numbers / per_second


def in_range(seconds: Floats) -> Floats:
    return np.where((seconds > EARLIEST) & (seconds < LATEST), seconds, np.nan)


def wall_clock(moments: list[datetime]) -> Floats:
    """Of times with no zone: the seconds since their clock showed the start of 1970."""
    return np.fromiter(map(timedelta.total_seconds, map(sub, moments, repeat(EPOCH))), np.float64, len(moments))


def from_local(local: Floats, zone: ZoneInfo) -> Floats:
    if zone.key == "UTC":
        return local
    # Clocks only change on a quarter of an hour, so one look-up serves all events within it.
    quarters, quarter = np.unique(np.nan_to_num(in_range(local)) // 900, return_inverse=True)
    offsets = (zone.utcoffset(EPOCH + timedelta(seconds=900 * start)) for start in quarters.tolist())
    shifts: Floats = np.array([(offset or timedelta()).total_seconds() for offset in offsets])[quarter]
    return local - shifts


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


def _since_midnight(value: object) -> float:
    if not (parts := HOUR_ALONE.fullmatch(str(value))):
        return math.nan
    hour = int(parts[1]) % 12 + 12 * (parts[4] in "Pp") if parts[4] else int(parts[1])
    return 3600 * hour + 60 * int(parts[2]) + float(parts[3] or 0)


def _tidied(value: object) -> str:
    return re.sub(r" (UTC|GMT)$", " +0000", " ".join(str(value).split()))


def _from_iso(value: object) -> datetime | None:
    try:
        return datetime.fromisoformat(value.strip()) if isinstance(value, str) else None
    except ValueError:
        return None


def _from_format(text: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(text, form)
    except (ValueError, re.error):
        return None


def _from_variant(value: object, form: str) -> datetime | None:
    """The same date with the hour spelled otherwise: spreadsheets leave out midnight, or zero seconds."""
    date = re.split(r"(?:,? |T|:)%[HI]", form)[0]
    return next((_from_format(_tidied(value), other) for other in formats_of(value) if other.startswith(date)), None)
