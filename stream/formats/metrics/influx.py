"""Influx line protocol: `measurement,tag=value field=1.5,count=3i 1710405000000000000`, one point a line."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

from stream.formats.metrics.readings import CACHED_SERIES, LONGEST_SERIES, Reading, read_within_limits
from stream.formats.records import Document, Fault
from stream.formats.series import series_id, split_series
from stream.formats.values import Unreadable

# Writers do not escape a backslash outside strings, so it only counts before a delimiter.
MEASUREMENT = r"(?:[^ ,\\\n]++|\\[ ,]?)++"
NAME = r"(?:[^ ,=\\\n]++|\\[ ,=]?)++"
NUMBER = r"-?(?:\d++[iu]|(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?)"
VALUE = rf'(?:{NUMBER}|"(?:[^"\\]++|\\.)*+"|[tT]rue|TRUE|[fF]alse|FALSE|[tTfF])'
HEAD = re.compile(rf"({MEASUREMENT})((?:,{NAME}={NAME})*+)")
PAIR = re.compile(rf"({NAME})=({NAME})")
FIELD = re.compile(rf"({NAME})=({VALUE})(?:,|\Z)", re.DOTALL | re.ASCII)
LINE = re.compile(
    rf"\s*+(?:#[^\n]*+|(?P<head>(?:[^ \\\n]++|\\ ?)++) ++(?P<fields>{NAME}={VALUE}(?:,{NAME}={VALUE})*+)"
    r"(?: ++(?P<time>-?\d{1,19}))?[ \t\r]*+(?=\n|\Z)|(?P<bad>[^\n]++)|\Z)",
    re.DOTALL | re.ASCII,
)
ESCAPED = re.compile(r"\\([ ,=])")


def recognises(record: object) -> bool:
    """Only with a time or a tag, since a line of a log can look like a bare point."""
    readings, _ = read_within_limits(read, record) if isinstance(record, bytes) else ([], None)
    return any(time == time or split_series(series)[1] for series, _, time in readings)


def read(record: Document) -> Iterator[Reading]:
    """A boolean is 1 or 0, and a string is not a reading. A bad line costs only itself."""
    if not isinstance(record, bytes) or not record:
        raise Unreadable(Fault.NOT_AS_FORMAT)
    fault = None
    for line in LINE.finditer(record.decode(errors="replace")):
        head, fields, stamp, bad = line.groups()
        if not head:
            fault = Fault.NOT_AS_FORMAT if bad else fault
            continue
        time = float(stamp) if stamp else math.nan
        for field in FIELD.finditer(fields):
            name, value = field.groups()
            if value[0] == '"':
                continue
            if len(head) + len(name) > LONGEST_SERIES:
                fault = Fault.TOO_MANY_TAGS
            elif series := _series(head, name):
                yield series, float(value[0] in "tT") if value[0] in "tTfF" else float(value.rstrip("iu")), time
                continue
            else:
                fault = Fault.NOT_AS_FORMAT
            break
    if fault:
        raise Unreadable(fault)


@lru_cache(maxsize=CACHED_SERIES)
def _series(head: str, field: str) -> str | None:
    if not (parts := HEAD.fullmatch(head)):
        return None
    tags = {_unescaped(tag): _unescaped(value) for tag, value in PAIR.findall(parts[2])}
    measurement = parts[1].replace("\\,", ",").replace("\\ ", " ")
    return series_id(f"{measurement}.{_unescaped(field)}", tags)


def _unescaped(text: str) -> str:
    return ESCAPED.sub(r"\1", text) if "\\" in text else text
