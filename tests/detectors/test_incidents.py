"""The incident state machine against a twin made of lists and sets."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pytest

from detectors.arrays import DAY, HOUR
from detectors.baseline.state import READING
from detectors.calibration.tails import AT_EXTREME
from detectors.durations import calm_step, hold_step
from detectors.incidents.outliers import EXPIRY_GAPS, EXPIRY_SECONDS, SWEEP_SECONDS, Incidents, Transition
from detectors.rows import Rows
from detectors.tuning import TUNING
from tests.support.kernels import table

KEYS, SOURCES, FIELDS, THRESHOLD = 4, 8, 3, 5.0  # source s belongs to key s % KEYS
LINGERING = THRESHOLD - TUNING.linger


@dataclass
class Incident:
    number: int
    source: int
    lead: int
    limit: bool
    worse: float = np.inf
    members: set = field(default_factory=set)  # (source, part)
    joinable: float = -np.inf
    expires: float = 0.0
    level: float = 0.0
    error: float = 0.0
    held: float = 0.0
    calm: float = 0.0


class Twin:
    def __init__(self, haste):
        self.haste, self.open, self.told, self.numbered, self.next_sweep = haste, defaultdict(list), [], 0, -np.inf

    def tell(self, incident, kind):
        key = incident.source % KEYS
        self.told.append((self.row, key, kind, incident.number, incident.lead if incident.limit else -1))
        if kind >= Transition.RECOVERED:
            self.open[key].remove(incident)

    def start(self, source, lead, limit):
        incident, self.numbered = Incident(self.numbered, source, lead, limit), self.numbered + 1
        self.open[source % KEYS].insert(0, incident)
        self.tell(incident, Transition.OPENED)
        return incident

    def forget(self, key):
        return [incident.number for incident in self.open.pop(key, [])]

    def step(self, row, now, source, gap, parts, breaches, readings):
        self.row, incidents = row, self.open[source % KEYS]
        hot = [self.breach(incidents, source, j) for j in np.flatnonzero(breaches)]
        hot += self.score(incidents, now, source, gap, parts, readings)
        for incident in list(incidents):
            self.age(incident, incident in hot, now, source, gap, readings[incident.lead])
        if now >= self.next_sweep:
            self.next_sweep = now + SWEEP_SECONDS
            for incident in [each for some in self.open.values() for each in some if each.expires < now]:
                self.tell(incident, Transition.EXPIRED)

    def breach(self, incidents, source, j):
        same = [each for each in incidents if each.limit and (each.source, each.lead) == (source, j)]
        return same[0] if same else self.start(source, j, limit=True)

    def score(self, incidents, now, source, gap, parts, readings):
        """Returns the incidents that the row keeps open. Part 0 is the fields together."""
        high = {part: score for part, score in enumerate(parts) if score > LINGERING}
        inside = {part: each for each in incidents for part in high if (source, part) in each.members}
        for part, incident in inside.items():
            if high[part] > incident.worse:
                incident.worse = np.inf
                self.tell(incident, Transition.WORSENED)
        outsider = max(high.keys() - inside.keys() - {0}, key=high.get, default=0)
        score = max(high[outsider] if outsider else 0, 0 if inside else parts[0])
        joined = next((each for each in incidents if each.joinable >= now), None)
        if not joined and score > THRESHOLD:
            furthest = np.where(np.isnan(readings["residual"]), -1, readings["surprises"][:, 0]).argmax()
            joined = self.start(source, outsider - 1 if outsider else furthest, limit=False)
            joined.worse = np.inf if score >= TUNING.critical * THRESHOLD else TUNING.worse * score
            if outsider:
                reading = readings[joined.lead]
                joined.level, joined.error = reading["level"], reading["value"] - reading["expected"]
        if not (joined and score > LINGERING):
            return list(inside.values())
        joined.joinable = now + TUNING.together * gap
        joined.members |= {(source, part) for part in (0, *high)}.difference(*(each.members for each in incidents))
        return [*inside.values(), joined]

    def age(self, incident, hot, now, source, gap, reading):
        own, step = incident.source == source, max(calm_step.py_func(gap, TUNING), self.haste)
        if own and (hot or not np.isnan(reading["value"])):
            incident.expires = now + max(EXPIRY_SECONDS, EXPIRY_GAPS * gap)
        if hot:
            incident.held += own * hold_step.py_func(gap, TUNING) * (1 + incident.calm / step)
            incident.calm = 0
        elif own and not np.isnan(reading["value"]):
            incident.calm += step
            if incident.calm >= 1 and reading["surprises"][0] <= AT_EXTREME:
                followed = incident.error and (reading["level"] - incident.level) / incident.error > 0.5
                lasting = (followed or incident.held > 0.95) and not incident.limit
                self.tell(incident, Transition.NEW_NORMAL if lasting else Transition.RECOVERED)


def follow(incidents, elapsed, sources, gaps, parts, breaches, readings, haste=0.0):
    incidents.make_room(KEYS, SOURCES, FIELDS)
    rows, totals = Rows(elapsed, elapsed, sources % KEYS, readings["value"], sources), parts.max(axis=1).astype(float)
    return incidents.follow(rows, gaps, totals, parts, breaches, readings, THRESHOLD, haste, TUNING)


def random_rows(rng, n, rate):
    """Gaps are such that steps of calm add up exactly."""
    elapsed, sources = (
        rng.exponential(np.where(rng.random(n) < 0.004, DAY, 600)).cumsum(),
        rng.integers(SOURCES, size=n),
    )
    gaps, shape = rng.choice([DAY / 16, DAY / 8, DAY], SOURCES)[sources], (n, FIELDS)
    parts = np.where(rng.random((n, 1 + FIELDS)) < rate, 3 + rng.lognormal(0.7, 1.5, (n, 1 + FIELDS)), 0)
    readings = table(READING, shape, value=rng.normal(size=shape), level=rng.normal(size=shape))
    readings["surprises"] = rng.exponential(1, readings["surprises"].shape)
    missing = (rng.random(shape) < 0.2) & (parts[:, 1:] == 0) & (np.arange(FIELDS) != rng.integers(FIELDS, size=(n, 1)))
    readings[missing] = table(READING, (), value=np.nan, residual=np.nan)
    return elapsed, sources, gaps, parts.astype(np.float32), (rng.random(shape) < rate / 3) & ~missing, readings


@pytest.mark.parametrize(("rate", "haste"), [(0.02, 0.0), (0.1, 0.0), (0.1, 0.5), (0.3, 0.0)])
def test_transitions_are_those_of_the_twin(rng, rate, haste):
    columns, incidents, twin, told = random_rows(rng, 3000, rate), Incidents(), Twin(haste), []
    for batch in np.split(np.arange(3000), np.unique(rng.integers(1, 3000, 30))):
        transitions, _ = follow(incidents, *(column[batch] for column in columns), haste)
        told += [(batch[row], *rest) for row, *rest in transitions.tolist()]
        for row in batch:
            twin.step(row, *(column[row] for column in columns))
        evicted = rng.integers(KEYS, size=1)
        assert sorted(incidents.forget_keys(evicted)) == sorted(twin.forget(evicted[0]))
    assert sorted(told) == sorted(twin.told)
    assert {Transition.OPENED, Transition.RECOVERED, Transition.NEW_NORMAL} <= {kind for _, _, kind, _, _ in told}
    assert sorted(incidents.open["number"]) == sorted(each.number for some in twin.open.values() for each in some)


def test_a_keys_peak_is_its_highest_score_until_a_calm_has_passed(rng):
    columns = random_rows(rng, 1000, 0.3)
    _, found = follow(Incidents(), *columns, haste=0.5)
    highest = {}
    for row, (key, total) in enumerate(zip(columns[1] % KEYS, columns[3].max(axis=1), strict=True)):
        peak, rows_left = highest.get(key, (0, 0))
        assert found[row] == (peak if rows_left > 0 else 0)
        highest[key] = (total, 2) if total >= found[row] else (peak, rows_left - 1)


def quiet_rows(n):
    """Of one source, an hour apart."""
    parts, breaches = np.zeros((n, 1 + FIELDS), np.float32), np.zeros((n, FIELDS), bool)
    return HOUR * np.arange(n), np.zeros(n, np.int64), np.full(n, HOUR), parts, breaches, table(READING, (n, FIELDS))


def test_an_incident_expires_when_its_field_is_no_longer_sent():
    *_, parts, _, readings = columns = quiet_rows(50)
    parts[5, 1], readings["value"][6:, 0] = 9, np.nan
    assert follow(Incidents(), *columns)[0]["kind"].tolist() == [Transition.OPENED, Transition.EXPIRED]


def test_a_standing_breach_hides_no_joint_fault():
    *_, parts, breaches, _ = columns = quiet_rows(35)
    breaches[:, 2], parts[30, 0] = True, 9
    assert follow(Incidents(), *columns)[0][["row", "limit"]].tolist() == [(0, 2), (30, -1)]
