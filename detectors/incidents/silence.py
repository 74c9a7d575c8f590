"""Finds keys that have stopped, from the cadence that each has shown.

    limit = max(least, MISSED_GAPS * mean, mean + DEVIATIONS * deviation, 2 * longest)

over the gaps between a key's events. Slot 0 stands for the whole partition, and counts every row. Its silence can
only be found by `idle`.
"""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from detectors.arrays import DAY, HOUR, Array, Floats, Ints, Record, kernel, lengthen

WEEK = 7 * DAY
MISSED_GAPS = 6  # mean gaps that a regular key may be quiet for
DEVIATIONS = 36  # mean absolute deviations; for Poisson arrivals that is 27 mean gaps, or a chance of e^-27
LEAST_GAP = 0.5  # seconds; a key's events that follow sooner tell nothing about silences, and are passed over
AVERAGED_GAPS = 64  # the running means have a weight of 1 / this
TENURE = 5  # times its limit, that a key must have been present before it can be missed
SETTLING_EVENTS = 8  # events after a silence, before another can page
CROWD = 4  # keys that stop together, and so page once
HALF_LIFE = 2 * DAY  # of the statistics that all keys share
RESTS = 4  # past silences kept for each key: one of over a day, and the latest shorter ones


class Transition(IntEnum):
    STOPPED = 0
    STOPPED_TOO = 1  # with a crowd that has paged already
    RETURNED = 2
    EXPIRED = 3


KEY = np.dtype(
    [(name, "f8") for name in ("seen", "local", "tenure")]
    + [(name, "f4") for name in ("mean", "deviation", "longest", "limit", "timeout")]
    + [(name, "u1") for name in ("gaps", "unsettled", "listed", "gone", "firing", "rested")],
    align=True,
)
REST = np.dtype([("began", "f8"), ("length", "f4")])  # by the local clock
FLEET = np.dtype(
    [(name, "f8") for name in ("resumed", "gone", "presence", "crowd_from", "crowd_until", "next_fading")]
    + [(name, "i8") for name in ("slack", "listed", "cursor")]
)
TURN = np.dtype(
    [(name, "i8") for name in ("row", "slot", "turn", "others")]
    + [(name, "f8") for name in ("silent", "usual", "limit")]
)


@dataclass
class Liveness:
    turns: Array  # of TURN, in order
    timeouts: Floats  # (row): seconds within which the key should send again; infinite if that is unknown
    resumes: Floats  # (row): 1 if the row ends a silence that no earlier day or week explains, else 0


@dataclass
class Silence:
    """A key is missed once it has been quiet for longer than its limit, unless one of these explains it:

    - it rested at the same time on an earlier day or week;
    - the whole partition was quiet;
    - keys here often come near their limits, which doubles all limits (`slack`);
    - keys here routinely leave, as sessions do.
    """

    keys: Array = field(default_factory=lambda: np.zeros(1, KEY))
    rests: Array = field(default_factory=lambda: np.zeros((1, RESTS), REST))
    listed: Ints = field(default_factory=lambda: np.zeros(1, np.int64))  # the slots that can be missed
    pauses: Floats = field(default_factory=lambda: np.zeros(16))  # counted by doublings, from half a limit
    fleet: Array = field(default_factory=lambda: np.zeros(1, FLEET))

    def listen(self, elapsed: Floats, local: Floats, slots: Ints, least: float, *, paging: bool) -> Liveness:
        """No silence shorter than `least` seconds counts. Without `paging`, cadences are only learned."""
        if (needed := int(slots.max(initial=0)) + 1) > len(self.keys):
            for array in (self.keys, self.rests, self.listed):
                lengthen(array, needed * 65 // 64)
        liveness = Liveness(np.empty(3 * len(slots), TURN), np.empty(len(slots)), np.empty(len(slots)))
        state = self.keys, self.rests, self.listed, self.pauses, self.fleet
        count = _listen(
            elapsed, local, slots, least, paging, *state, liveness.turns, liveness.timeouts, liveness.resumes
        )
        liveness.turns = liveness.turns[:count]
        return liveness

    @property
    def deadline(self) -> float:
        """The elapsed time at which the partition will be missed, if nothing comes."""
        whole = self.keys[0]
        if whole["firing"] or whole["unsettled"] or not 0 < TENURE * whole["limit"] <= whole["tenure"]:
            return np.inf
        rest = _rest(self.rests, 0, whole["local"]) if whole["rested"] else 0.0
        return float(whole["seen"] + max(float(whole["limit"]) * 2 ** int(self.fleet["slack"][0]), rest))

    def idle(self, elapsed: float) -> Array:
        """The partition's own transition, if any, when time has come this far with no row."""
        if elapsed < self.deadline:
            return np.zeros(0, TURN)
        whole, limit = self.keys[0], self.deadline - self.keys["seen"][0]
        whole["firing"] = True
        return np.array([(0, 0, Transition.STOPPED, 0, elapsed - whole["seen"], whole["mean"], limit)], TURN)

    def forget(self, slots: Ints) -> Ints:
        """Free these slots for other keys. Returns those that had an open incident."""
        ended = slots[self.keys["firing"][slots] > 0]
        self.keys[slots], self.rests[slots] = 0, 0
        listed = self.listed[: self.fleet["listed"][0]]
        listed = listed[self.keys["listed"][listed] > 0]
        self.listed[: len(listed)], self.fleet["listed"] = listed, len(listed)
        return ended


@kernel
def _listen(
    elapsed: Floats,
    local: Floats,
    slots: Ints,
    least: float,
    paging: bool,
    keys: Array,
    rests: Array,
    listed: Ints,
    pauses: Floats,
    state: Array,
    turns: Array,
    timeouts: Floats,
    resumes: Floats,
) -> int:
    fleet, count = state[0], 0
    for row in range(len(slots)):
        now = elapsed[row]
        if now - keys[0].seen > max(least / 2, 2 * keys[0].longest):
            fleet.resumed = now
        for turn in range(2 if slots[row] else 1):
            slot = turn * slots[row]
            key = keys[slot]
            timeouts[row], resumes[row] = key.timeout, 0
            if key.limit and now - key.seen < LEAST_GAP:
                continue
            gap = now - key.seen if key.limit else 0.0
            known = 0 < TENURE * key.limit <= key.tenure
            if known and gap > key.limit / 2:
                odd = gap > _rest(rests, slot, key.local)
                if odd and (not slot or key.seen >= fleet.resumed):
                    _count_pause(pauses, gap / key.limit, fleet)
                if gap > key.limit:
                    _remember_rest(rests, slot, key.local, gap)
                    key.rested, key.unsettled, resumes[row] = True, SETTLING_EVENTS, odd and paging
            if key.firing:
                _record(turns[count], row, slot, key, now)
                turns[count].turn, count = Transition.RETURNED.value, count + 1
            if key.gone:
                fleet.gone = max(fleet.gone - 1, 0)
            if known and slot:
                fleet.presence += min(gap, key.limit)
                if not key.listed:
                    listed[fleet.listed], key.listed = slot, True
                    fleet.listed += 1
            _learn(key, gap, known, least)
            key.seen, key.local, key.firing, key.gone = now, local[row], False, False
            expected = paging and known and not (key.rested and _rest(rests, slot, key.local))
            key.timeout = max(2 * key.mean + 14 * key.deviation, 1.5 * key.longest) if expected else np.inf
            timeouts[row] = key.timeout

        if now >= fleet.next_fading:
            fleet.next_fading, fleet.gone, fleet.presence = now + HALF_LIFE, fleet.gone / 2, fleet.presence / 2
            for doublings in range(len(pauses)):
                pauses[doublings] /= 2
            _count_pause(pauses, 0.0, fleet)
        if not fleet.listed:
            continue

        # Each row checks one key. Listed keys are frequent, so a round takes about one of their gaps.
        fleet.cursor = fleet.cursor + 1 if fleet.cursor + 1 < fleet.listed else 0
        slot = listed[fleet.cursor]
        key = keys[slot]
        limit = key.limit * (1 << fleet.slack)
        if now - max(key.seen, fleet.resumed) <= limit:
            continue
        if key.firing:
            if now - key.seen < WEEK + limit:
                continue
            _record(turns[count], row, slot, key, now)
            turns[count].turn, count, key.firing = Transition.EXPIRED.value, count + 1, False
        elif now - key.seen <= _rest(rests, slot, key.local):
            continue
        elif not key.unsettled and TENURE * key.limit <= key.tenure:
            key.firing = paging and fleet.gone < CROWD + fleet.presence / DAY
            key.gone, fleet.gone = True, fleet.gone + 1
            if key.firing:
                turn, others = Transition.STOPPED_TOO.value, -1
                if not fleet.crowd_from <= key.seen < fleet.crowd_until:
                    turn = Transition.STOPPED.value
                    for place in range(fleet.listed):
                        other = keys[listed[place]]
                        others += other.seen >= key.seen - limit and now - other.seen > other.limit / 2
                    if others + 1 >= CROWD:
                        fleet.crowd_from, fleet.crowd_until = key.seen - limit, now
                entry, count = turns[count], count + 1
                _record(entry, row, slot, key, now)
                entry.turn, entry.limit, entry.others = turn, limit, others if others + 1 >= CROWD else 0
                continue
        fleet.listed -= 1
        listed[fleet.cursor], key.listed = listed[fleet.listed], False
    return count


@kernel
def _learn(key: Record, gap: float, known: bool, least: float) -> None:
    """Once a cadence is known, an outage stretches it no more than a gap at the limit would."""
    if gap > 0:
        gap = min(gap, key.limit) if known else gap
        key.gaps, key.unsettled = min(key.gaps + 1, AVERAGED_GAPS), max(key.unsettled - 1, 0)
        key.tenure += gap
        rate = 1 / key.gaps
        key.mean += rate * (gap - key.mean)
        key.deviation += rate * (abs(gap - key.mean) - key.deviation)
        # Faded by time and not by count, or a key that sends in bursts would forget the gaps between them.
        key.longest = max(gap, key.longest - gap / 16)
    key.limit = max(least, MISSED_GAPS * key.mean, key.mean + DEVIATIONS * key.deviation, 2 * key.longest)


@kernel
def _count_pause(pauses: Floats, limits: float, fleet: Record) -> None:
    """Slack is the number of consecutive non-empty buckets of `pauses`, from the first. Outages lie past a gap."""
    if limits:
        pauses[min(int(np.log2(2 * limits)), len(pauses) - 1)] += 1
    fleet.slack = 0
    while fleet.slack < len(pauses) and pauses[fleet.slack] >= (0.5 if fleet.slack else 3):
        fleet.slack += 1


@kernel
def _rest(rests: Array, slot: int, began: float) -> float:
    """How long a silence that began at this local time may last, going by earlier days and weeks."""
    allowed = 0.0
    for i in range(RESTS):
        period, margin = DAY if i else WEEK, min(rests[slot, i].length, 2 * HOUR)
        periods = np.rint((began - rests[slot, i].began) / period)
        if 1 <= periods <= 4 and abs(began - rests[slot, i].began - periods * period) <= margin:
            allowed = max(allowed, rests[slot, i].length + 2 * margin)
    return allowed


@kernel
def _remember_rest(rests: Array, slot: int, began: float, length: float) -> None:
    place = 0
    if length < DAY:
        place = 1
        for i in range(2, RESTS):
            place = i if rests[slot, i].began < rests[slot, place].began else place
    rests[slot, place].began, rests[slot, place].length = began, length


@kernel
def _record(entry: Record, row: int, slot: int, key: Record, now: float) -> None:
    entry.row, entry.slot, entry.others = row, slot, 0
    entry.silent, entry.usual, entry.limit = now - key.seen, key.mean, key.limit
