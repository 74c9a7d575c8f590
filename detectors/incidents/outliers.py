"""Groups anomalous values into incidents.

Series of one key that fail within a few reports of each other share an incident. One that fails later opens its own,
and so does each breach of a hard limit. So no open incident hides another fault.
"""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from detectors.arrays import DAY, Array, Flags, Floats, Ints, Record, Singles, inlined, kernel, lengthen, widened
from detectors.calibration.tails import AT_EXTREME
from detectors.durations import calm_step, hold_step
from detectors.rows import Rows
from detectors.tuning import Tuning

EXPIRY_SECONDS, EXPIRY_GAPS = DAY, 10  # an incident expires when its source has been gone for both
SWEEP_SECONDS = 600.0
ALMOST = 0.95  # of the hold, which a baseline counts from a few rows earlier


class Transition(IntEnum):
    OPENED = 0
    WORSENED = 1
    RECOVERED = 2
    NEW_NORMAL = 3
    EXPIRED = 4


TRANSITION = np.dtype([(name, "i8") for name in ("row", "slot", "kind", "incident", "limit")])  # `limit`: field or -1
KEY = np.dtype([("first", "i4"), ("peak", "f4"), ("peak_age", "f4")])  # `first` links to its latest open incident
INCIDENT = np.dtype(  # `source` and `field` are the series that opened it, whose rows count its calm and its hold
    [(name, "f8") for name in ("expires", "joinable", "level", "error")]
    + [(name, "f4") for name in ("worse", "held", "calm")]
    + [(name, "i4") for name in ("number", "slot", "source", "field", "next")]
    + [(name, "?") for name in ("open", "limit", "hot")],
    align=True,
)
COUNTS = np.dtype([("numbered", "i8"), ("end", "i8"), ("free", "i8"), ("next_sweep", "f8")])


@dataclass
class Incidents:
    """Open incidents are records, linked from their key. Record 0 is none, and closed ones form a free list."""

    keys: Array = field(default_factory=lambda: np.zeros(0, KEY))
    members: Array = field(default_factory=lambda: np.zeros((0, 1), np.int32))  # (source, 1 + field): 1 + its number
    records: Array = field(default_factory=lambda: np.zeros(1, INCIDENT))
    counts: Array = field(default_factory=lambda: np.array([(0, 1, 0, -np.inf)], COUNTS))

    @property
    def open(self) -> Array:
        opened: Array = self.records[self.records["open"]]
        return opened

    def make_room(self, keys: int, sources: int, fields: int) -> None:
        lengthen(self.keys, keys)
        lengthen(self.members, sources)
        self.members = widened(self.members, 1 + fields, axis=1)

    def forget_keys(self, slots: Ints) -> Ints:
        """Returns the numbers of the incidents that end by it."""
        places = np.flatnonzero(self.records["open"] & np.isin(self.records["slot"], slots))
        numbers = self.records["number"][places].astype(np.int64)
        _drop(places, self.keys, self.records, self.counts)
        self.keys[slots] = 0
        return numbers

    def follow(
        self,
        rows: Rows,
        gaps: Floats,
        totals: Floats,
        parts: Singles,
        breaches: Flags,
        readings: Array,
        threshold: float,
        haste: float,
        tuning: Tuning,
    ) -> tuple[Array, Floats]:
        """Returns the TRANSITIONs in order, and each key's highest recent total before each row.

        `haste` is the least share of the closing calm that one ordinary row makes up. `breaches` and `readings`
        (row, field) may have no fields.
        """
        openings = int(np.count_nonzero(totals > threshold) + np.count_nonzero(breaches))
        most = int(self.counts["end"][0]) + openings
        if most > len(self.records):
            lengthen(self.records, most)
        transitions, peaks = np.empty(3 * most, TRANSITION), np.empty(len(rows))
        given = rows.elapsed, rows.slots, rows.baseline_slots, gaps, totals, parts, breaches, readings
        state = self.keys, self.members, self.records, self.counts
        count = _follow(*given, threshold, haste, tuning.packed, *state, transitions, peaks)
        return transitions[:count], peaks


@kernel
def _follow(
    elapsed: Floats,
    slots: Ints,
    sources: Ints,
    gaps: Floats,
    totals: Floats,
    parts: Singles,
    breaches: Flags,
    readings: Array,
    threshold: float,
    haste: float,
    tunings: Array,
    keys: Array,
    members: Array,
    records: Array,
    all_counts: Array,
    transitions: Array,
    peaks: Floats,
) -> int:
    tuning, counts, count = tunings[0], all_counts[0], 0
    lingering = max(threshold - tuning.linger, min(threshold, tuning.most_rank))
    for row in range(len(slots)):
        now, slot, source, key, gap = elapsed[row], slots[row], sources[row], keys[slots[row]], gaps[row]
        calm = max(calm_step(gap, tuning), haste)
        key.peak_age += calm
        peaks[row] = key.peak if key.peak_age <= 1 else 0.0
        if totals[row] >= peaks[row]:
            key.peak, key.peak_age = totals[row], 0

        # 1. Each hard limit has its own incident.
        for j in range(breaches.shape[1]):
            if breaches[row, j]:
                place = _limit(key, records, source, j)
                if not place:
                    place = _open(key, slot, source, j, records, counts)
                    records[place].limit, records[place].worse = True, np.inf
                    count = _tell(transitions, count, row, records[place], Transition.OPENED)
                records[place].hot = True

        if totals[row] > lingering:
            # 2. A series that is in an incident keeps it open. Of the others, the highest is the outsider.
            outsider, insiders = 0, False
            for part in range(parts.shape[1] - 1, -1, -1):
                score = parts[row, part]
                place = _find(key, records, members[source, part]) if score > lingering else 0
                if place:
                    records[place].hot = insiders = True
                    if score > records[place].worse:
                        records[place].worse = np.inf
                        count = _tell(transitions, count, row, records[place], Transition.WORSENED)
                elif part and score > max(lingering, parts[row, outsider] if outsider else 0.0):
                    outsider = part

            # 3. It joins a recent incident, or opens one. So do the fields together, unless an insider explains them.
            score = max(parts[row, outsider] if outsider else 0.0, 0.0 if insiders else parts[row, 0])
            place = key.first
            while place and (records[place].limit or records[place].joinable < now):
                place = records[place].next
            if not place and score > threshold:
                place = _open(key, slot, source, _lead(readings, row, outsider), records, counts)
                incident = records[place]
                critical = score >= tuning.critical * threshold
                incident.worse = np.inf if critical else max(tuning.worse * score, 1.0)
                if readings.shape[1] and outsider:
                    reading = readings[row, outsider - 1]
                    incident.level, incident.error = reading.level, reading.value - reading.expected
                count = _tell(transitions, count, row, incident, Transition.OPENED)
            if place and score > lingering:
                records[place].hot, records[place].joinable = True, now + tuning.together * gap
                for part in range(parts.shape[1]):
                    if (not part or parts[row, part] > lingering) and not _find(key, records, members[source, part]):
                        members[source, part] = 1 + records[place].number

        # 4. An incident ends after a calm, once the value that opened it is in its usual range.
        place = key.first
        while place:
            incident, following = records[place], records[place].next
            present, in_range, level = _lead_state(readings, row, incident)
            own = incident.source == source and (present or incident.hot)
            if own:
                incident.expires = now + max(EXPIRY_SECONDS, EXPIRY_GAPS * gap)
            if incident.hot:  # the calm rows since the last such row were part of the incident after all
                incident.held += own * hold_step(gap, tuning) * (1 + (incident.calm / calm if calm else 0))
                incident.calm, incident.hot = 0, False
            elif own:
                incident.calm += calm
                if incident.calm >= 1 and in_range:
                    followed = 2 * (level - incident.level) * incident.error > incident.error**2  # over half the way
                    lasting = (incident.held > ALMOST or followed) and not incident.limit
                    ending = Transition.NEW_NORMAL if lasting else Transition.RECOVERED
                    count = _tell(transitions, count, row, incident, ending)
                    _close(place, keys, records, counts)
            place = following

        if now >= counts.next_sweep:
            counts.next_sweep = now + SWEEP_SECONDS
            for place in range(1, counts.end):
                if records[place].open and records[place].expires < now:
                    count = _tell(transitions, count, row, records[place], Transition.EXPIRED)
                    _close(place, keys, records, counts)
    return count


@inlined
def _find(key: Record, records: Array, member: int) -> int:
    place = key.first
    while place and records[place].number != member - 1:
        place = records[place].next
    return int(place)


@inlined
def _limit(key: Record, records: Array, source: int, field: int) -> int:
    place = key.first
    while place and not (records[place].limit and records[place].source == source and records[place].field == field):
        place = records[place].next
    return int(place)


@inlined
def _lead_state(readings: Array, row: int, incident: Record) -> tuple[bool, bool, float]:
    """Whether the incident's field has a value in this row, whether that is in its usual range, and its level."""
    if not readings.shape[1]:
        return True, True, 0.0
    reading = readings[row, incident.field]
    return reading.value == reading.value, reading.surprises[0] <= AT_EXTREME, reading.level


@inlined
def _lead(readings: Array, row: int, part: int) -> int:
    """The field of this part or, for the fields together, the one furthest out."""
    lead = max(part - 1, 0)
    for j in range(0 if part else readings.shape[1]):
        reading = readings[row, j]
        if reading.residual == reading.residual and reading.surprises[0] >= readings[row, lead].surprises[0]:
            lead = j
    return lead


@inlined
def _open(key: Record, slot: int, source: int, field: int, records: Array, counts: Record) -> int:
    place = counts.free or counts.end
    counts.free, counts.end = records[counts.free].next, max(counts.end, place + 1)
    records[place] = records[0]
    incident = records[place]
    incident.number, incident.slot, incident.source, incident.field = counts.numbered, slot, source, field
    incident.open, incident.next, key.first = True, key.first, place
    counts.numbered += 1
    return int(place)


@inlined
def _close(place: int, keys: Array, records: Array, counts: Record) -> None:
    incident = records[place]
    key = keys[incident.slot]
    before = key.first
    if before == place:
        key.first = incident.next
    else:
        while records[before].next != place:
            before = records[before].next
        records[before].next = incident.next
    incident.open, incident.next, counts.free = False, counts.free, place


@kernel
def _drop(places: Ints, keys: Array, records: Array, counts: Array) -> None:
    for place in places:
        _close(place, keys, records, counts[0])


@inlined
def _tell(transitions: Array, count: int, row: int, incident: Record, kind: Transition) -> int:
    told = transitions[count]
    told.row, told.slot, told.kind, told.incident = row, incident.slot, kind.value, incident.number
    told.limit = incident.field if incident.limit else -1
    return count + 1
