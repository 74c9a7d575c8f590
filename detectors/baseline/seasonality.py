"""A series' profile over a cycle: a day, a week for daily data, or a period that was found.

A cycle has up to 48 slots, and the mean of each is kept for seven cycles. What is usual in a slot is the median of
those, which one incident or a weekend does not move. A slot that differed a week ago may do so again, and once it has
done so twice, that is what is expected. Daily data recalls the same day of the last month instead.
"""

import numpy as np

from detectors.arrays import DAY, Record, inlined, kernel
from detectors.baseline.state import CYCLES, SLOTS

WEEK = 7 * DAY
UNKNOWN = 0x7FC0  # NaN
DATES = CYCLES * SLOTS - 31  # where daily data keeps its error on each day of the month
MONTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


@inlined
def pack(value: float) -> int:
    """As bfloat16, the upper half of a single-precision number. It is exact to 0.4%."""
    return int(np.float32(value).view(np.uint32) + 0x8000) >> 16


@inlined
def unpack(packed: int) -> float:
    return float(np.uint32(packed << 16).view(np.float32))


@inlined
def calendar_period(gap: float) -> float:
    return DAY if gap < DAY / 2 else WEEK


@inlined
def slots_of(period: float, gap: float) -> int:
    return 7 if period == WEEK else int(min(max(np.rint(period / gap), 2), SLOTS))


@inlined
def position(season: Record, local: float) -> float:
    """In slots since 1970."""
    return float((local + season.phase) / season.width)


@kernel
def start(season: Record, period: float, gap: float, local: float, origin: float) -> None:
    season.origin, season.period, season.slots = origin, period, slots_of(period, gap)
    season.width = period / season.slots
    step = season.width / max(np.rint(season.width / gap), 1)
    season.phase = step / 2 - local % step  # regular reports then lie evenly about the middle of a slot
    season.slot = int(np.floor(position(season, local)))
    season.total, season.errors, season.sizes, season.count, season.top, season.bottom = 0, 0, 0, 0, 0, 0
    season.recalled_low, season.recalled_high, season.scheduled_low, season.scheduled_high = 0, 0, np.inf, -np.inf
    season.visits, season.offset, season.noise_factor, season.burst = 0, 0, 1, False
    for i in range(3):
        season.usual[i] = np.nan
    for i in range(CYCLES * SLOTS):
        season.means[i] = UNKNOWN
    for i in range(SLOTS):
        season.bursts[i], season.proven[i], season.noise[i // 2] = 0, 0, 0


@inlined
def profile(season: Record, local: float) -> float:
    """Interpolated between the middles of slots, and relative to the origin. NaN until three cycles are known."""
    side = min(max(position(season, local) - season.slot - 0.5, -1.0), 1.0)
    now, near = season.usual[1], season.usual[2] if side > 0 else season.usual[0]
    return float(now + (abs(side) * (near - now) if near == near else 0.0))


@kernel
def typical(season: Record, slot: int) -> float:
    """The median of a slot over the cycles."""
    known, lower, upper = 0, -np.inf, np.inf
    cells = range(slot % season.slots, CYCLES * season.slots, season.slots)
    for cell in cells:
        known += season.means[cell] != UNKNOWN
    for cell in cells if known >= 3 else range(0, 0, 1):
        mean, below, above = unpack(season.means[cell]), 0, 0
        for other in cells:
            below += unpack(season.means[other]) < mean
            above += unpack(season.means[other]) > mean
        if mean == mean and 2 * below < known:
            lower = max(lower, mean)
        if mean == mean and 2 * above < known:
            upper = min(upper, mean)
    return (lower + upper) / 2


@inlined
def day_of_month(day: int) -> int:
    """From 0, for a count of days since 1970. A month's last day is 30, whatever its length."""
    day = (day + 2 * 365 + 1) % (4 * 365 + 1)  # since the start of a leap year
    for month in range(48):
        length = MONTHS[month % 12] + (month == 1)
        if day < length:
            break
        day -= length
    return 30 if day == length - 1 else day


@inlined
def _date(season: Record) -> int:
    return DATES + day_of_month(int(np.floor(season.slot + 0.5 - season.phase / DAY)))


@inlined
def record(season: Record, scale: float) -> None:
    """Store the slot that has ended."""
    cell, slot = season.slot % (CYCLES * season.slots), season.slot % season.slots
    mean, bit = season.total / season.count, 1 << cell // season.slots
    if season.period == WEEK:
        season.means[_date(season)] = pack(season.errors / season.count)
    else:
        apart = abs(mean - typical(season, slot))
        repeats = apart > scale and 4 * abs(mean - unpack(season.means[cell])) < apart
        season.proven[slot] = season.proven[slot] | bit if repeats else season.proven[slot] & ~bit
    season.means[cell] = pack(mean)
    season.visits += 1


@inlined
def look_up(season: Record, least: float, follows: bool) -> None:
    """Set what is usual around the current slot, and the differences over `least` that it may repeat."""
    season.recalled_low, season.recalled_high = 0, 0
    for i in range(3):
        cell = (season.slot + i - 1) % (CYCLES * season.slots)
        earlier, proven = unpack(season.means[cell]), season.proven[cell % season.slots] >> cell // season.slots & 1
        season.usual[i] = season.usual[i + 1] if follows and i < 2 else earlier if proven else typical(season, cell)
        recalled = unpack(season.means[_date(season)]) if season.period == WEEK else earlier - season.usual[i]
        if i and abs(recalled) > least:
            season.recalled_low = min(season.recalled_low, recalled)
            season.recalled_high = max(season.recalled_high, recalled)
