"""Whether a worker is watching: the one definition behind /readyz, `isowatch_health` and the status page.

The worker's thread writes, and the server's threads read copies.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from stream import secrets

STALLED_SECONDS = 300.0  # without a turn of the loop; Kafka has evicted the worker by then
# The recent past is this many seconds, extended back until it holds enough records for the question.
RECENT_SECONDS = 30.0
FEW_RECORDS, MANY_RECORDS = 20, 100  # the latter outlasts the sample from which field roles are decided
MOST_FILTERED = 100_000  # events in a row that --where may pass over
STANDSTILL_SECONDS, STANDSTILL_STEPS = 300.0, 20  # the clock is stopped after both, so coarse timestamps pass


class State(StrEnum):
    """The worst first. Only the last is ready."""

    STALLED = auto()
    DISCONNECTED = auto()
    COMMITS_FAILING = auto()
    REJECTING = auto()
    LATE = auto()
    NOT_SCORING = auto()
    CLOCK_STOPPED = auto()
    RESTORING = auto()
    CATCHING_UP = auto()
    JOINING = auto()
    WATCHING = auto()

    @property
    def is_fault(self) -> bool:
        return self not in (State.RESTORING, State.CATCHING_UP, State.JOINING, State.WATCHING)


class Diagnosis(NamedTuple):
    state: State
    detail: str


class Traffic:
    """Counts of what became of recent records, in buckets of a second."""

    def __init__(self) -> None:
        self.buckets: deque[tuple[int, Counter[str]]] = deque(maxlen=int(RECENT_SECONDS) + MANY_RECORDS)
        self.filtered_in_a_row = 0

    def add(self, now: float, *, events: int, rejected: int, filtered: int, late: int, scored: int) -> None:
        self.filtered_in_a_row = self.filtered_in_a_row + filtered if filtered == events else 0
        if records := events - filtered + rejected:
            counts = Counter(records=records, rejected=rejected, late=late, scored=scored)
            if self.buckets and self.buckets[-1][0] == int(now):
                self.buckets[-1] = int(now), self.buckets[-1][1] + counts
            else:
                self.buckets.append((int(now), counts))

    def share(self, name: str, now: float, least: int) -> float:
        """Of the recent records; NaN if there have been fewer than `least`."""
        total: Counter[str] = Counter()
        for second, counts in reversed(self.buckets.copy()):
            if total["records"] >= least and now - second > RECENT_SECONDS:
                break
            total += counts
        return total[name] / total["records"] if total["records"] >= least else math.nan


@dataclass
class _Standstill:
    """The records that have come since a partition's clock last moved."""

    event_time: float
    since: float
    records: int = 0
    too_long: bool = False


@dataclass
class Health:
    clock: Callable[[], float] = time.monotonic
    joined: bool = False
    outage: str | None = None  # what does not answer
    commit_failure: str | None = None
    routing_failure: str | None = None  # of the commits that repartition the input
    unusable: str | None = None  # why a new group cannot start on the records that there are
    restoring: set[int] = field(default_factory=set)  # partitions whose state is being loaded
    catching_up: set[int] = field(default_factory=set)
    traffic: Traffic = field(default_factory=Traffic)
    standstills: dict[int, _Standstill] = field(default_factory=dict)  # by partition

    def __post_init__(self) -> None:
        self.last_beat = self.clock()

    @property
    def alive(self) -> bool:
        return self.clock() - self.last_beat < STALLED_SECONDS

    @property
    def ready(self) -> bool:
        return self.diagnosis.state is State.WATCHING

    @property
    def diagnosis(self) -> Diagnosis:
        state, detail = self._diagnose()
        return Diagnosis(state, secrets.redacted(detail))

    def beat(self, outage: str | None = None) -> None:
        self.last_beat, self.outage = self.clock(), outage

    def release(self, partition: int) -> None:
        self.restoring.discard(partition)
        self.catching_up.discard(partition)
        self.standstills.pop(partition, None)
        if not self.standstills:  # nothing is being read, so nothing would replace these counts
            self.traffic = Traffic()

    def follow_clock(self, partition: int, event_time: float, step: float, records: int) -> None:
        """After a batch of `records`. The partition's clock usually advances by `step` seconds."""
        still = self.standstills.get(partition)
        if not still or still.event_time != event_time:
            still = self.standstills[partition] = _Standstill(event_time, self.clock())
        else:
            still.records += records
        longest = max(STANDSTILL_SECONDS, STANDSTILL_STEPS * step)
        still.too_long = still.records >= FEW_RECORDS and self.clock() - still.since > longest

    def _diagnose(self) -> tuple[State, str]:
        now, traffic = self.clock(), self.traffic
        if not self.alive:
            return State.STALLED, "The worker's loop has stopped. Restart it."
        if outage := self.outage:
            return State.DISCONNECTED, outage
        if failure := self.commit_failure or self.routing_failure:
            return State.COMMITS_FAILING, failure
        if (share := traffic.share("rejected", now, FEW_RECORDS)) > 0.5:
            return State.REJECTING, f"{share:.0%} of recent records are dead letters, whose headers give the reason."
        if (share := traffic.share("late", now, FEW_RECORDS)) > 0.5:
            return State.LATE, f"{share:.0%} of recent events came after their window had closed. Lengthen --grace."
        if unusable := self.unusable:
            return State.NOT_SCORING, unusable
        if traffic.filtered_in_a_row >= MOST_FILTERED:
            return State.NOT_SCORING, "No recent event has met --where."
        if traffic.share("scored", now, MANY_RECORDS) == 0:
            return State.NOT_SCORING, "Records arrive, but none has a value to score. Check --fields and the roles."
        if stopped := sorted(partition for partition, still in self.standstills.copy().items() if still.too_long):
            return State.CLOCK_STOPPED, f"Records arrive in partitions {stopped}, but their time stands still."
        if restoring := sorted(self.restoring.copy()):
            return State.RESTORING, f"Loading the models of partitions {restoring}."
        if catching_up := sorted(self.catching_up.copy()):
            return State.CATCHING_UP, f"Learning from history in partitions {catching_up}, with no alerts."
        if not self.joined:
            return State.JOINING, "This worker is not yet a member of its group."
        return State.WATCHING, "All is well."
