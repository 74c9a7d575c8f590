"""Groups each key's anomalous rows into incidents."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from detectors.arrays import DAY, Array, Floats, Ints, inlined, kernel, lengthen
from detectors.patience import calm_step, hold_step

CRITICAL = 2.0  # times the threshold
CLEARLY_WORSE = 4.0  # times the opening score; most incidents double theirs within a few rows, which is no news
LINGER = 2.0  # decades under the threshold in which a row still keeps an incident open, so that it does not flap
ODD = 3.0  # the least score that can keep a row from being learned
EXPIRY_SECONDS, EXPIRY_GAPS = DAY, 10  # an incident expires when its key has been gone for both
SWEEP_SECONDS = 600.0


class Turn(IntEnum):
    """What can happen to an incident."""

    OPENED = 0
    WORSENED = 1
    RECOVERED = 2
    NEW_NORMAL = 3
    EXPIRED = 4


class Lesson(IntEnum):
    """What a row may teach."""

    HELD = 0  # part of an incident, and not yet the new normal
    OPENING = 1
    ORDINARY = 2


KEY = np.dtype(
    [("expires", "f8"), ("place", "i4")] + [(name, "f4") for name in ("worse", "held", "calm", "peak", "peak_age")],
    align=True,
)
TURN = np.dtype([("row", "i8"), ("slot", "i8"), ("turn", "i8")])


@dataclass
class Followed:
    turns: Array  # of TURN, in order
    lessons: Array  # (row), of Lesson
    peaks: Floats  # (row): the key's highest recent score before this row


@dataclass
class Incidents:
    keys: Array = field(default_factory=lambda: np.zeros(0, KEY))  # `worse` is zero unless an incident is open
    open: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # the slots that have one, in no order
    next_sweep: float = -np.inf

    def widen(self, keys: int) -> None:
        lengthen(self.keys, keys)

    def forget(self, slots: Ints) -> Ints:
        """Returns the slots whose incidents end by it."""
        gone = np.isin(self.open, slots)
        ended, self.open = self.open[gone], self.open[~gone]
        self.keys[slots] = 0
        self.keys["place"][self.open] = np.arange(len(self.open))
        return ended

    def follow(
        self, elapsed: Floats, slots: Ints, gaps: Floats, scores: Floats, threshold: float, haste: float, hold: bool
    ) -> Followed:
        """`haste` is the least part of an incident's closing calm that one ordinary row makes up.

        Unless the `hold` can end, a change never becomes the new normal.
        """
        rows = len(slots)
        turns, lessons, peaks = np.empty(2 * rows + len(self.open), TURN), np.empty(rows, np.int8), np.empty(rows)
        opened = np.concatenate((self.open, np.empty(rows, np.int64)))
        n_turns, n_open, self.next_sweep = _follow(
            elapsed,
            slots,
            gaps,
            scores,
            threshold,
            haste,
            hold,
            self.keys,
            opened,
            self.next_sweep,
            turns,
            lessons,
            peaks,
        )
        self.open = opened[:n_open]
        return Followed(turns[:n_turns], lessons, peaks)


@kernel
def _follow(
    elapsed: Floats,
    slots: Ints,
    gaps: Floats,
    scores: Floats,
    threshold: float,
    haste: float,
    hold_ends: bool,
    keys: Array,
    opened: Ints,
    next_sweep: float,
    turns: Array,
    lessons: Array,
    peaks: Floats,
) -> tuple[int, int, float]:
    n_turns, n_open = 0, len(opened) - len(slots)
    lingering = max(threshold - LINGER, min(threshold, ODD))
    for row in range(len(slots)):
        slot, score = slots[row], scores[row]
        key, calm = keys[slot], max(calm_step(gaps[row]), haste)
        key.expires = elapsed[row] + max(EXPIRY_SECONDS, EXPIRY_GAPS * gaps[row])

        key.peak_age += calm
        peaks[row] = key.peak if key.peak_age <= 1 else 0.0
        if score >= peaks[row]:
            key.peak, key.peak_age = score, 0

        # A little past the hold, so that the baseline has moved before anything else learns.
        lessons[row] = Lesson.HELD.value if key.worse and key.held < 1.1 and score > ODD else Lesson.ORDINARY.value
        if key.worse:
            if score > lingering:  # the calm rows since the last such row were part of the incident after all
                key.held += hold_ends * hold_step(gaps[row]) * (1 + (key.calm / calm if calm else 0))
            key.calm = 0 if score > lingering else key.calm + calm
            if score > key.worse:
                key.worse = np.inf
                n_turns = _record(turns, n_turns, row, slot, Turn.WORSENED)
            elif key.calm >= 1:
                n_open = _close(keys, slot, opened, n_open)
                n_turns = _record(turns, n_turns, row, slot, Turn.NEW_NORMAL if key.held > 0.95 else Turn.RECOVERED)
        elif score > threshold:
            key.worse = np.inf if score >= CRITICAL * threshold else max(CLEARLY_WORSE * score, 1.0)
            key.held, key.calm, key.place = 0, 0, n_open
            lessons[row], opened[n_open] = Lesson.OPENING.value if score > ODD else lessons[row], slot
            n_open += 1
            n_turns = _record(turns, n_turns, row, slot, Turn.OPENED)

        if elapsed[row] >= next_sweep:
            next_sweep = elapsed[row] + SWEEP_SECONDS
            for place in range(n_open - 1, -1, -1):
                if keys[opened[place]].expires < elapsed[row]:
                    n_turns = _record(turns, n_turns, row, opened[place], Turn.EXPIRED)
                    n_open = _close(keys, opened[place], opened, n_open)
    return n_turns, n_open, next_sweep


@inlined
def _close(keys: Array, slot: int, opened: Ints, n_open: int) -> int:
    last = opened[n_open - 1]
    opened[keys[slot].place], keys[last].place = last, keys[slot].place
    keys[slot].worse = 0
    return n_open - 1


@inlined
def _record(turns: Array, count: int, row: int, slot: int, turn: Turn) -> int:
    turns[count].row, turns[count].slot, turns[count].turn = row, slot, turn.value
    return count + 1
