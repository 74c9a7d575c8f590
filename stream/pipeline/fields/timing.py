"""Whether a field holds the events' time, and how it is spelled."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from detectors.arrays import DAY
from stream.formats import times
from stream.formats.times import UTC_ZONE, Spelling
from stream.formats.values import to_number
from stream.pipeline.fields.names import words
from stream.pipeline.roles import TIME_WORDS, Value

PLAUSIBLE = 6e8, 4e9  # 1989 to 2096: under a usual name, a number in between is a time at first sight
RECENT = 1e9, 2.2e9  # 2001 to 2039: under another name, it may be one
SERIAL_DAYS = 30_000, 60_000  # 1982 to 2064, as spreadsheets count
QUANTITY_WORDS = {"bytes", "octets", "packets", "total", "count", "counter", "sum", "size", "amount", "value", "id"}
DISORDER = 300.0  # seconds by which an event may precede the one before it, and still be in order


class Spelled(NamedTuple):
    spelling: Spelling
    format: str | None = None


def looks_like_time(name: str, value: Value, form: str | None) -> bool:
    """For a field whose name does not say so."""
    if math.isnan(number := to_number(value)):
        return isinstance(value, str) and (times.is_date(value) or not math.isnan(times.to_time(value, UTC_ZONE, form)))
    recent = RECENT[0] < times.from_epoch(number) < RECENT[1] or bool(times.formats_of(value))
    return recent and QUANTITY_WORDS.isdisjoint(words(name)[-1:] if TIME_WORDS & {*words(name)} else words(name))


def at_a_glance(value: Value, form: str | None) -> Spelled | None:
    """None if one value leaves doubt. `form` is --time-format."""
    if form == Spelling.EPOCH:
        return Spelled(Spelling.EPOCH)
    if form:
        return None if math.isnan(times.to_time(value, UTC_ZONE, form)) else Spelled(Spelling.FORMATTED, form)
    plain = times.spelling_of(value)
    if plain is Spelling.EPOCH:
        seconds = times.from_epoch(to_number(value))
        return Spelled(plain) if PLAUSIBLE[0] < seconds < PLAUSIBLE[1] else None
    if plain:
        return Spelled(plain)
    formats = times.formats_of(value)
    return Spelled(Spelling.FORMATTED, formats[0]) if len(formats) == 1 else None


def of_sample(name: str, sample: list[Value], form: str | None, *, named: bool) -> Spelled | str | None:
    """The spelling; or what the user must settle, if it is in doubt; or None if these are no times.

    Unless the user `named` the field, a small number is a duration and no date.
    """
    if form:
        return (
            at_a_glance(sample[-1], form)
            or f"--time-format is {form!r}, which does not fit {sample[-1]!r} in {name!r}."
        )
    numbers = list(map(to_number, sample))
    if all(SERIAL_DAYS[0] < number < SERIAL_DAYS[1] for number in numbers) and numbers == sorted(numbers):
        return (
            f"In {name!r}, {sample[0]!r} could be a spreadsheet's date or a count of seconds. Say which, with "
            f"--time-format {times.SPREADSHEET} or --time-format {Spelling.EPOCH}"
        )
    plain = (times.spelling_of(value) if named or not to_number(value) < 1e8 else None for value in sample)
    if commonest := Counter(plain).most_common(1)[0][0]:
        return Spelled(commonest)
    formats = Counter(each for value in sample for each in times.formats_of(value)).most_common(2)
    if formats and 2 * formats[0][1] > len(sample):
        if len(formats) == 1 or formats[0][1] > formats[1][1]:
            return Spelled(Spelling.FORMATTED, formats[0][0])
        choices = " or ".join(f"--time-format '{each}'" for each, _ in formats)
        return f"In {name!r}, {sample[-1]!r} could have the day or the month first. Say which, with {choices}"
    return (
        f"--time names {name!r}, but {sample[0]!r} is not a time in a known form. Try --time-format." if named else None
    )


def runs_like_a_clock(name: str, sample: list[Value], spelled: Spelled, *, may_stand: bool) -> bool:
    """Unlike a date of birth, which is in no order, and an expiry date, which stands still."""
    steps = np.diff([times.to_time(value, UTC_ZONE, spelled.format) for value in sample])
    if not len(steps) or np.mean(steps > -DISORDER) < 0.85:
        return False
    if spelled.spelling is Spelling.EPOCH and TIME_WORDS.isdisjoint(words(name)) and np.nanmedian(steps) > DAY:
        return False  # a counter
    return may_stand or bool((steps > 0).any())
