"""One partition, from records to alerts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Self

import numpy as np

from detectors.arrays import Array, Flags, Floats, Ints
from detectors.model import Model
from detectors.rows import Rows
from detectors.silence import Silence
from detectors.threshold import Threshold
from stream.alerts.tracker import AlertTracker, Origin
from stream.config.settings import Settings, Span
from stream.formats.records import Events, Records
from stream.formats.times import to_local
from stream.pipeline.builder import AlertBuilder, Batch, shown
from stream.pipeline.clock import LEAP_SECONDS, Clock
from stream.pipeline.decoder import Decoder
from stream.pipeline.interner import Interner
from stream.pipeline.notices import Notices
from stream.pipeline.result import Aggregated, BatchResult, Scored
from stream.pipeline.roles import Role
from stream.pipeline.schema import Schema, covers
from stream.pipeline.windows.plan import Plan
from stream.pipeline.windows.windows import Arrivals, Closed, Windows

MOST_KEYS, MOST_CATEGORIES = 1_000_000, 50_000
EVICTION_ROWS = 16_384  # limits are enforced at multiples of this many events


@dataclass
class Pipeline:
    """Alerts are a function of the records, the ticks and the settings: no batching or restoring changes them."""

    settings: Settings
    model: Model
    ledger: AlertTracker
    schema: Schema = field(default_factory=Schema)
    clock: Clock = field(default_factory=Clock)
    keys: Interner = field(default_factory=Interner)
    categories: dict[int, Interner] = field(default_factory=dict)  # by column
    windows: Windows = field(default_factory=Windows)
    silence: Silence = field(default_factory=Silence)
    notices: Notices = field(default_factory=Notices)
    events: int = 0

    def __post_init__(self) -> None:
        self._decoder = Decoder(self.schema, self.settings)
        self._plan = Plan(self.schema, self.settings)
        self._planned = len(self.schema.columns)

    @classmethod
    def new(cls, settings: Settings, origin: Origin) -> Self:
        threshold = Threshold(settings.budget, origin.partitions, settings.contamination, settings.threshold)
        return cls(settings, Model.new(settings.options, threshold), AlertTracker(origin, settings.digest))

    @staticmethod
    def restore(saved: bytes) -> "Pipeline":
        from stream.state import snapshot

        return snapshot.restore(saved)

    def save(self) -> bytes:
        from stream.state import snapshot

        return snapshot.save(self)

    def adopt(self, settings: Settings) -> None:
        """Go on under settings of the same shape, keeping all that has been learned."""
        if settings.shape != self.settings.shape:
            raise ValueError("settings of another shape need a new pipeline")
        self.settings, self.ledger.settings_digest = settings, settings.digest
        self.model.adopt(settings.options, settings.budget, settings.contamination, settings.threshold)
        self.schema.reconsider(settings)
        self.__post_init__()

    def fix_normal(self, origin: Origin) -> None:
        """Take the records so far as what is normal for good, and start on a stream with times of its own."""
        self.model.threshold.partitions = origin.partitions
        self.model.freeze()
        self.ledger, self.clock = AlertTracker(origin, self.settings.digest), Clock()
        self.windows, self.silence, self.notices = Windows(), Silence(), Notices()

    @property
    def now(self) -> float:
        """Event time; NaN before any event."""
        return self.clock.now

    @property
    def due(self) -> float:
        """The earliest event time at which a tick would do anything; infinite if none would."""
        windows = self.windows.due(span) if (span := self.settings.span) else np.inf
        deadline = min(self.ledger.storm_due, self.silence.deadline if self.settings.silence else np.inf)
        return windows if deadline == np.inf else min(windows, self.now + max(deadline - self.clock.elapsed, 0) + 1e-3)

    def process(self, records: Records, flag: bool = False) -> BatchResult:
        """With `flag`, the outcome also explains every anomalous event or window."""
        judge, strays, late = self._judge(flag), self.clock.strays, self.windows.late
        outcome = judge.outcome
        for events in self._decoder.decode(records):
            self.notices.on_schema(self.schema, self.settings, outcome)
            self.notices.on_events(events, self.schema, self.settings, self.events, outcome)
            outcome.rejects += events.rejects
            outcome.tombstones += events.tombstones
            outcome.events += len(events)
            start = 0
            while start < len(events):
                part = events[start : start + EVICTION_ROWS - self.events % EVICTION_ROWS]
                self._take(records, part, judge)
                start, self.events = start + len(part), self.events + len(part)
                if self.events % EVICTION_ROWS == 0:
                    self._evict(int(records.offsets[part.places[-1]]), outcome)
        outcome.alerts.sort(key=attrgetter("source.offset"))  # silences were found ahead of outliers
        outcome.strays, outcome.late = self.clock.strays - strays, self.windows.late - late
        if outcome.late:
            outcome.warnings.append(
                "Some events came after their window had closed. A longer --grace would count them."
            )
        return outcome

    def tick(self, next_offset: int, time: float, flag: bool = False) -> BatchResult:
        """Move event time to `time` on a partition that has nothing at `next_offset`."""
        judge, offset = self._judge(flag), max(next_offset - 1, 0)
        if time > self.now:
            self.clock.tick(time)
            if span := self.settings.span:
                self._judge_windows(self.windows.tick(time, offset, self._current_plan(), span), span, judge)
            if self.settings.silence:
                turns = self.silence.idle(self.clock.elapsed)
                self._report_silence(turns, np.array([offset]), np.array([time]), judge.outcome)
            if self.ledger.storm_due <= self.clock.elapsed:
                judge.outcome.alerts += self.ledger.storm(offset, time)
        return judge.outcome

    def _judge(self, flag: bool) -> AlertBuilder:
        return AlertBuilder(self.model, self.ledger, self.keys, self.settings, flag)

    def _current_plan(self) -> Plan:
        if self._planned != len(self.schema.columns):
            self._plan, self._planned = Plan(self.schema, self.settings), len(self.schema.columns)
        return self._plan

    def _take(self, records: Records, events: Events, judge: AlertBuilder) -> None:
        settings, span, offsets = self.settings, self.settings.span, records.offsets[events.places]
        if not self.schema.knows_time(settings):
            untimed = Scored(offsets, np.full(len(events), np.nan), events.keys)
            judge.outcome.scored += [] if span else [untimed.part(slice(None))]
            return
        times = records.timestamps()[events.places] if events.times is None else events.times
        # One event must not move time so far that others become late.
        now, elapsed = self.clock.advance(times, min(span.grace, LEAP_SECONDS) if span else LEAP_SECONDS)
        times, local = np.where(np.isnan(times), now, times), to_local(now, self._decoder.zone)

        wanted, slots = events.matches(settings.condition), np.zeros(len(events), np.int64)
        chosen = events.where(wanted)
        self.notices.on_filter(len(events), len(chosen), judge.outcome)
        if chosen.keys:
            slots[wanted] = self.keys.slots(chosen.keys, self.events + np.flatnonzero(wanted))
        heard = self.silence.listen(elapsed, local, slots, settings.shortest_silence, paging=settings.silence)
        self._report_silence(heard.turns, offsets, now, judge.outcome)

        if span:
            to_keep = records.values if settings.keep else ()
            arrivals = Arrivals(events, offsets, times, now, slots, wanted, heard, to_keep)
            self._judge_windows(self.windows.add(arrivals, self._current_plan(), span), span, judge)
            return
        about, columns = Scored(offsets[wanted], times[wanted], chosen.keys), self.schema.columns
        if columns and len(chosen):
            rows = Rows(elapsed[wanted], local[wanted], slots[wanted], self._coded(chosen, wanted))
            judge.judge(Batch(rows, about, columns, lambda row: records.values[chosen.places[row]], self.categories))
        else:
            judge.outcome.scored.append(about.part(slice(None)))

    def _coded(self, events: Events, wanted: Flags) -> Floats:
        for j, name in enumerate(self.schema.columns):
            if self.schema.fields[name].role is Role.CATEGORY:
                names = self.categories.setdefault(j, Interner())
                codes = names.slots(events.cells[name], self.events + np.flatnonzero(wanted))
                events.numbers[:, j] = np.where(codes, codes, np.nan)
            if any(covers(kept, name) for kept in self.settings.keep):
                events.numbers[:, j] = np.nan  # it was scored before these settings were adopted
        return events.numbers

    def _judge_windows(self, closings: Iterator[Closed], span: Span, judge: AlertBuilder) -> None:
        names = [formula.name for formula in self._plan.scored]
        for closed in closings:
            keys = list(map(self.keys.names.__getitem__, closed.slots.tolist())) if self.settings.key else None
            held = Aggregated(span.length, closed.counts, closed.offsets, names, closed.values)
            unscored = closed.partial if names else len(closed.ends)
            about, whole = Scored(closed.closers, closed.ends, keys, held), slice(unscored, None)
            judge.outcome.windows += len(about)
            if unscored:
                judge.outcome.scored.append(about.part(slice(unscored)))
            local = to_local(closed.ends - span.length, self._decoder.zone)
            rows = Rows(closed.elapsed, local, closed.slots, closed.values, counts=closed.supports)[whole]
            if len(rows):
                record = self.windows.latest_of(closed.offsets[whole, 1])
                judge.judge(Batch(rows, about.part(whole), names, record, functions=self._plan.functions))

    def _report_silence(self, turns: Array, offsets: Ints, now: Floats, outcome: BatchResult) -> None:
        for turn in turns:
            key, row = shown(self.keys.names[turn["slot"]]), turn["row"]
            outcome.alerts.append(self.ledger.silence(turn, key, int(offsets[row]), float(now[row])))

    def _evict(self, offset: int, outcome: BatchResult) -> None:
        for j, names in self.categories.items():
            self.model.rarities[j].forget(names.evict(MOST_CATEGORIES))
        if (span := self.settings.span) and not self.clock.in_doubt:
            self.windows.drop_strays(span)
        if len(idle := self.keys.evict(MOST_KEYS)):
            outcome.evicted += len(idle)
            self.windows.forget(idle)
            self.model.forget_sources(idle)
            outcome.alerts += self.ledger.expire(
                self.model.forget_keys(idle), self.silence.forget(idle), offset, self.now
            )
