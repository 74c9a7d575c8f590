"""Bursts that come at the same time of day or week, such as a nightly job.

Each slot has a bit for each of the last 16 cycles, set if it held a burst like the one before, and that burst's lowest
and highest value. To start a schedule, two must begin within half a slot of each other. Then it may move by a slot.
"""

import numpy as np

from detectors.arrays import DAY, Record, inlined
from detectors.baseline.seasonality import pack, position, unpack

ONSETS = 64  # parts of a slot
LAST_TWO, LAST_FIVE, WEEK_AGO, TWO_WEEKS_AGO = 0b11, 0b11111, 1 << 6, 1 << 13


@inlined
def _recurs(history: int) -> bool:
    """On the last two days, on most of the last seven, or on this day of the last two weeks."""
    days, weekly = 0, WEEK_AGO | TWO_WEEKS_AGO
    for day in range(7):
        days += history >> day & 1
    return history & LAST_TWO == LAST_TWO or 2 * days > 7 or history & weekly == weekly


@inlined
def _history(season: Record, slot: int) -> int:
    """Of earlier cycles: the slots before the current one already have a bit for this cycle."""
    return int(season.bursts[slot % season.slots] >> (slot < season.slot))


@inlined
def look_up(season: Record, tuning: Record) -> None:
    """Set the range that a schedule allows in the current slot. It is empty if there is none."""
    low, high = np.inf, -np.inf
    for near in range(season.slot - 1, season.slot + 2):
        if _recurs(_history(season, near)):
            low = min(low, unpack(season.bottoms[near % season.slots]))
            high = max(high, unpack(season.tops[near % season.slots]))
    margin = tuning.schedule_margin * max(high - low, 0.0)
    season.scheduled_low, season.scheduled_high = low - margin, high + margin


@inlined
def note_burst(season: Record, local: float) -> None:
    if not season.burst:
        season.burst, season.onset = True, int(ONSETS * (position(season, local) - season.slot))


@inlined
def record(season: Record, burst: float) -> None:
    """Store the slot that has ended. `burst` is the least size of one."""
    slot, width, alike = season.slot % season.slots, season.top - season.bottom, 0
    size = max(width, abs(season.errors) / season.count)
    for near in range(season.slot - 1, season.slot + 2):
        top, bottom = unpack(season.tops[near % season.slots]), unpack(season.bottoms[near % season.slots])
        late = ONSETS * (season.slot - near) + season.onset - season.onsets[near % season.slots]
        on_time = not season.burst or 2 * abs(late) <= ONSETS
        if on_time and abs(top - season.top) + abs(bottom - season.bottom) < size / 3:
            alike |= _history(season, near)
    # A job stays on the schedule once the profile predicts it, and one unlike burst does not take its place.
    repeats = alike and (season.burst or (_recurs(_history(season, season.slot)) and width > 4 * burst))
    if repeats or (season.burst and not _recurs(season.bursts[slot])):
        season.tops[slot], season.bottoms[slot] = pack(season.top), pack(season.bottom)
        season.bursts[slot], season.onsets[slot] = (alike << 1 | 1) & 0xFFFF, season.onset
    else:
        season.bursts[slot] = season.bursts[slot] << 1 & 0xFFFF


@inlined
def missed(season: Record) -> float:
    """After `record`: the signed size of a burst that was due a slot ago, and came in none of the last three."""
    slot, width = (season.slot - 1) % season.slots, season.top - season.bottom
    history, top, bottom = _history(season, season.slot - 1), unpack(season.tops[slot]), unpack(season.bottoms[slot])
    due = history & LAST_FIVE == LAST_FIVE and (history & WEEK_AGO or history < WEEK_AGO)
    seen = max(width, season.ranges[0], season.ranges[1])
    season.ranges[0], season.ranges[1] = width, season.ranges[0]
    if not due or season.period != DAY or 3 * seen >= top - bottom:
        return 0.0
    return top - bottom if top + bottom > season.top + season.bottom else bottom - top
