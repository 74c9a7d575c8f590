"""Keeps a few producers with wrong clocks from moving a partition's time: the latest producers vote on each jump."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import HOUR, Array, Ints, Record, inlined, lengthen

SEATS = 32
REGULAR = 3  # steps that a producer must have shown before it objects
LONGEST_ABSENCE = 20_000  # rows after which a voter no longer holds the clock from going back

# `gap` is the longest recent step of its time, and `reached` its latest time that was not outvoted.
PRODUCER = np.dtype([("last", "f8"), ("reached", "f8"), ("gap", "f4"), ("steps", "u1"), ("seat", "u1")], align=True)
# `progress` sums a voter's ordinary steps. The tally's is the greatest, so it shows time passing and ignores jumps.
VOTER = np.dtype(
    [(name, "f8") for name in ("time", "gap", "progress", "progress_when_seen", "row")]
    + [(name, "i8") for name in ("producer", "regular", "lagging")]
)
TALLY = np.dtype([("progress", "f8"), ("rows", "f8"), ("seated", "i8")])


@dataclass
class Votes:
    """A producer is a key or, in a metric format, a host."""

    producers: Array = field(default_factory=lambda: np.zeros(1, PRODUCER))
    voters: Array = field(default_factory=lambda: np.zeros(SEATS, VOTER))
    tally: Array = field(default_factory=lambda: np.zeros(1, TALLY))

    def make_room(self, producers: Ints) -> None:
        if (needed := int(producers.max(initial=0)) + 1) > len(self.producers):
            lengthen(self.producers, needed * 65 // 64)


@inlined
def take_seat(number: int, time: float, leap: float, producer: Record, voters: Array, tally: Record) -> None:
    """Note a producer's latest time. If it has no seat, it gets the one that was given out longest ago."""
    if producer.seat >= tally.seated or voters[producer.seat].producer != number:
        producer.seat, tally.seated = tally.seated % SEATS, tally.seated + 1
        voters[producer.seat].producer, voters[producer.seat].progress = number, tally.progress
    voter, step = voters[producer.seat], time - producer.last if producer.last else 0.0
    if step > 0:
        voter.progress = max(voter.progress, tally.progress - producer.gap - leap) + min(step, producer.gap)
        tally.progress = max(tally.progress, voter.progress)
        producer.gap = max(min(step, max(leap, 4 * producer.gap)), producer.gap - step / 4)
        producer.steps = min(producer.steps + 1, REGULAR)
    producer.last, tally.rows = time, tally.rows + 1
    voter.time, voter.gap, voter.regular, voter.lagging = time, producer.gap, producer.steps >= REGULAR, False
    voter.progress_when_seen, voter.row = tally.progress, tally.rows


@inlined
def is_outvoted(time: float, now: float, tolerance: float, leap: float, voters: Array, tally: Record) -> bool:
    """Regular voters that keep up with the clock object to a time at which they would be overdue, or to the past.

    Those that have stopped abstain. A tie keeps the clock where it is.
    """
    margin = 0
    for seat in range(min(tally.seated, SEATS)):
        voter = voters[seat]
        slack = voter.gap + tolerance
        overdue = time - voter.time - slack
        if abs(time - voter.time) <= (slack if voter.regular else leap) or (overdue <= 0 and time > now):
            margin += 1
        elif voter.regular and now - voter.time <= slack:
            absent = tally.progress - voter.progress_when_seen
            present = (
                absent <= slack + min(overdue / 8, HOUR) if time > now else tally.rows - voter.row < LONGEST_ABSENCE
            )
            margin -= 1 if present else 0
    return margin <= 0


@inlined
def bulk_is_lagging(voters: Array, tally: Record) -> bool:
    """Whether most voters go on reporting, and have never come near the clock."""
    seats, lagging = min(tally.seated, SEATS), 0
    for seat in range(seats):
        lagging += voters[seat].lagging
    if 2 * lagging <= seats or lagging < 2:
        return False
    for seat in range(seats):
        voters[seat].lagging = False
    return True
