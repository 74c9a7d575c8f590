"""Whether a field holds the events' time, and how it is spelled."""

from collections import Counter

import numpy as np

from stream.errors import BadSetting
from stream.formats import times
from stream.formats.times import Spelling
from stream.formats.values import to_number
from stream.pipeline.roles import Value

PLAUSIBLE = 6e8, 4e9  # 1989 to 2096: a number in between is a time at first sight
SERIAL_DAYS = 30_000, 60_000  # 1982 to 2064, as spreadsheets count


def spelling(name: str, sample: list[Value], *, named: bool, final: bool) -> tuple[Spelling, str | None] | None:
    """With its format, if it needs one. None while the sample leaves doubt or, if it is `final`, holds no times.

    Unless the user `named` the field, a small number is a duration and no date.
    """
    if not final:
        return _at_a_glance(sample[-1])
    numbers = list(map(to_number, sample))
    if all(SERIAL_DAYS[0] < number < SERIAL_DAYS[1] for number in numbers) and numbers == sorted(numbers):
        raise BadSetting(
            f"In {name!r}, {sample[0]!r} could be a spreadsheet's date or a count of seconds. Say which, with "
            f"--time-format {times.SPREADSHEET} or --time-format {Spelling.EPOCH}"
        )
    plain = (times.spelling_of(value) if named or not to_number(value) < 1e8 else None for value in sample)
    if commonest := Counter(plain).most_common(1)[0][0]:
        return commonest, None
    formats = Counter(form for value in sample for form in times.formats_of(value)).most_common(2)
    if formats and 2 * formats[0][1] > len(sample):
        raise BadSetting(
            f"In {name!r}, {sample[-1]!r} could have the day or the month first. Say which, with "
            + " or ".join(f"--time-format '{form}'" for form, _ in formats)
        )
    if named:
        raise BadSetting(f"--time names {name!r}, but {sample[0]!r} is not a time in a known form. Try --time-format.")
    return None


def _at_a_glance(value: Value) -> tuple[Spelling, str | None] | None:
    plain = times.spelling_of(value)
    if plain is Spelling.EPOCH:
        seconds = times.from_epochs(np.array([to_number(value)]))[0]
        return (plain, None) if PLAUSIBLE[0] < seconds < PLAUSIBLE[1] else None
    if plain:
        return plain, None
    formats = times.formats_of(value)
    return (Spelling.FORMATTED, formats[0]) if len(formats) == 1 else None
