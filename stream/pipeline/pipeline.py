"""One partition, from records to alerts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from detectors.arrays import Array, Floats, Ints
from detectors.calibration.threshold import Threshold
from detectors.incidents.silence import Silence
from detectors.model import Model
from stream.alerts.tracker import AlertTracker, Origin
from stream.config.settings import Settings
from stream.formats.records import Records
from stream.formats.series import shown
from stream.formats.table import Table
from stream.formats.times import to_local
from stream.pipeline import eviction
from stream.pipeline.arrivals import Arrivals
from stream.pipeline.backlog import Backlog
from stream.pipeline.batch import Batch, key_labels
from stream.pipeline.builder import AlertBuilder
from stream.pipeline.clock import LEAP_SECONDS, Clock
from stream.pipeline.decoder import Decoder
from stream.pipeline.decoding.histograms import Histograms
from stream.pipeline.fields.names import without_envelope
from stream.pipeline.interner import Interner
from stream.pipeline.notices import Notices
from stream.pipeline.result import BatchResult, Scored
from stream.pipeline.rows import RowMaker
from stream.pipeline.schema import Schema
from stream.pipeline.series import SeriesIndex
from stream.pipeline.windows.plan import Plan
from stream.pipeline.windows.windows import Windows

RESULT_CELLS = 250_000  # scored values after which `stream` yields


@dataclass
class Pipeline:
    """Alerts are a function of the records, the ticks and the settings: no batching or restoring changes them."""

    settings: Settings
    model: Model
    tracker: AlertTracker
    schema: Schema = field(default_factory=Schema)
    clock: Clock = field(default_factory=Clock)
    keys: Interner = field(default_factory=Interner)
    categories: dict[int, Interner] = field(default_factory=dict)  # by column
    series: SeriesIndex = field(default_factory=SeriesIndex)
    histograms: Histograms = field(default_factory=Histograms)
    backlog: Backlog = field(default_factory=Backlog)
    windows: Windows = field(default_factory=Windows)
    silence: Silence = field(default_factory=Silence)
    notices: Notices = field(default_factory=Notices)
    events: int = 0
    memory: int = 0  # bytes of state past which idle keys are evicted; 0 for no limit

    def __post_init__(self) -> None:
        self._decoder = Decoder(self.schema, self.settings, self.histograms)
        self._plan, self._planned = Plan(Schema(), Settings(), []), object()
        if self.settings.span and self.schema.fields:
            self._current_plan()  # fixes the columns of a restored pipeline before other settings are adopted

    @classmethod
    def new(cls, settings: Settings, origin: Origin) -> Self:
        threshold = Threshold(settings.budget, origin.partitions, settings.contamination, settings.threshold)
        return cls(settings, Model.new(settings.options, threshold), AlertTracker(origin, settings.digest))

    def adopt(self, settings: Settings) -> None:
        """Go on under settings of the same shape, keeping all that has been learned."""
        if settings.shape != self.settings.shape:
            raise ValueError("settings of another shape need a new pipeline")
        self.settings, self.tracker.settings_digest = settings, settings.digest
        self.model.adopt(settings.options, settings.budget, settings.contamination, settings.threshold)
        self.schema.reconsider(without_envelope(settings, self.schema.format))
        self.__post_init__()

    def fix_normal(self, origin: Origin) -> None:
        """Take the records so far as what is normal for good, and start on a stream with times of its own."""
        self.model.threshold.partitions = origin.partitions
        self.model.freeze()
        self.tracker, self.clock = AlertTracker(origin, self.settings.digest), Clock()
        self.windows, self.silence, self.notices = Windows(columns=self.windows.columns), Silence(), Notices()
        self.histograms = Histograms()
        self.__post_init__()

    @property
    def now(self) -> float:
        """Event time; NaN before any event."""
        return self.clock.now

    @property
    def due(self) -> float:
        """The earliest event time at which a tick would do anything; infinite if none would."""
        windows = self.windows.due(span) if (span := self.settings.span) else np.inf
        deadline = min(self.tracker.storm_due, self.silence.deadline if self.settings.silence else np.inf)
        return windows if deadline == np.inf else min(windows, self.now + max(deadline - self.clock.elapsed, 0) + 1e-3)

    def process(self, records: Records, flag: bool = False) -> BatchResult:
        """With `flag`, the result also explains every anomalous event or window."""
        return BatchResult.joined(self.stream(records, flag))

    def tick(self, next_offset: int, time: float, flag: bool = False) -> BatchResult:
        """Move event time to `time` on a partition that has nothing at `next_offset`."""
        return BatchResult.joined(self.stream_tick(next_offset, time, flag))

    def stream(self, records: Records, flag: bool = False) -> Iterator[BatchResult]:
        """As `process`, in pieces of bounded size. It must be run to its end."""
        result = BatchResult()
        yield from self._score(self._batches(records, result), flag, result)
        yield result.take()

    def stream_tick(self, next_offset: int, time: float, flag: bool = False) -> Iterator[BatchResult]:
        """As `tick`, in pieces of bounded size. It must be run to its end."""
        result, offset = BatchResult(), max(next_offset - 1, 0)
        if time > self.now:
            self.clock.tick(time)
            if span := self.settings.span:
                closings = self.windows.tick(time, offset, plan := self._current_plan(), span)
                yield from self._score(self._rows(result).of_windows(closings, self.windows, plan, span), flag, result)
            if self.settings.silence:
                self._report_silence(
                    self.silence.idle(self.clock.elapsed), np.array([offset]), np.array([time]), result
                )
            if self.tracker.storm_due <= self.clock.elapsed:
                result.alerts += self.tracker.storm(offset, time)
        yield result.take()

    def _score(self, batches: Iterator[Batch], flag: bool, result: BatchResult) -> Iterator[BatchResult]:
        """Adds to `result`, and yields what it holds whenever that is large."""
        cells = 0
        for batch in batches:
            reported = len(result.scored)
            AlertBuilder(self.model, self.tracker, self.keys, self._reading, flag, result).judge(batch)
            if batch.is_backlog:
                del result.scored[reported:]
            if (cells := cells + batch.rows.values.size) >= RESULT_CELLS:
                yield result.take(batch.about.offsets[-1])
                cells = 0

    def _batches(self, records: Records, result: BatchResult) -> Iterator[Batch]:
        for table in self._decoder.decode(records):
            self.notices.on_schema(self.schema, self._reading, result)
            self.notices.on_table(table, self.schema, self._reading, self.events, result)
            result.rejects += table.rejects
            result.tombstones += table.tombstones
            result.events += len(table)
            start, every = 0, eviction.interval(self)
            while start < len(table):
                part = table[start : start + every - self.events % every]
                yield from self._batches_of(part, records, result)
                start, self.events = start + len(part), self.events + len(part)
                if self.events % every == 0:
                    eviction.evict(self, int(part.offsets[-1]), result)

    def _batches_of(self, table: Table, records: Records, result: BatchResult) -> Iterator[Batch]:
        span = self.settings.span
        if not self.schema.knows_time(self.settings):
            untimed = Scored(table.offsets, np.full(len(table), np.nan), table.keys, indexes=table.indexes)
            result.scored += [] if span else [untimed.part(slice(None))]
            return
        arrivals = self._arrive(table, records, result)
        if not span:
            yield from self._rows(result).of_events(arrivals, self.backlog)
            return
        plan, late = self._current_plan(), self.windows.late
        yield from self._rows(result).of_windows(self.windows.add(arrivals, plan, span), self.windows, plan, span)
        self.notices.on_late(self.windows.late - late, result)

    def _arrive(self, table: Table, records: Records, result: BatchResult) -> Arrivals:
        """Filter the rows, number their keys and series, move the clock, and find keys that have gone silent."""
        settings, positions = self._reading, self.events + np.arange(len(table))
        wanted, slots, sources = table.matches(settings.condition), np.zeros(len(table), np.int64), None
        chosen = table.where(wanted)
        self.notices.on_filter(len(table), len(chosen), result)
        if chosen.keys:
            slots[wanted] = self.keys.slots(chosen.keys, positions[wanted])
        if chosen.series:
            if not len(self.series.groups):
                self._start_series()
            sources = np.zeros(len(table), np.int64)
            sources[wanted] = self.series.sources(chosen.series, slots[wanted], positions[wanted])

        times, now, elapsed = self._advance_clock(table, records, slots, result)
        local = to_local(now, ZoneInfo(settings.timezone))
        liveness = self.silence.listen(elapsed, local, slots, settings.shortest_silence, paging=settings.silence)
        self._report_silence(liveness.turns, table.offsets, now, result)
        return Arrivals(table, wanted, positions, times, now, elapsed, local, slots, sources, liveness)

    def _advance_clock(
        self, table: Table, records: Records, slots: Ints, result: BatchResult
    ) -> tuple[Floats, Floats, Floats]:
        """Each row's time, and the clock's time and elapsed time after it."""
        clock, span, strays = self.clock, self.settings.span, self.clock.strays
        times, stopped = clock.fallback.times(table, records)
        result.times.append((table.offsets, times))
        result.keys.append(table.keys)
        # One event must not move time so far that others become late.
        leap = min(span.grace, LEAP_SECONDS) if span else LEAP_SECONDS
        by_key = table.producers is None or bool(self.settings.key)
        now, elapsed = clock.advance(times, leap, slots if by_key else table.producers)
        self.notices.on_times(now, stopped, result)
        culprit = self.keys.names[clock.culprit] if by_key and clock.culprit < len(self.keys.names) else None
        self.notices.on_strays(clock.strays - strays, shown(culprit), result)
        return np.where(np.isnan(times), now, times), now, elapsed

    @property
    def _reading(self) -> Settings:
        """The settings, with fields named as the format names them."""
        return self._decoder.settings

    def _rows(self, result: BatchResult) -> RowMaker:
        return RowMaker(self._reading, self.schema, self.keys, self.series, self.categories, result)

    def _current_plan(self) -> Plan:
        if self._planned != (state := (self.schema.format, len(self.schema.columns), len(self.schema.retired))):
            self._plan, self._planned = Plan(self.schema, self._reading, self.windows.columns), state
        return self._plan

    def _start_series(self) -> None:
        """From here on baselines and windows belong to series. Those of the keys had mixed them."""
        self.backlog.events.clear()
        if self.events:
            self.model.forget_sources(np.arange(len(self.keys.names)))
            self.windows = Windows(columns=self.windows.columns, late=self.windows.late)

    def _report_silence(self, turns: Array, offsets: Ints, now: Floats, result: BatchResult) -> None:
        for turn in turns:
            key, row = self.keys.names[turn["slot"]], turn["row"]
            labels = key_labels(key, self._reading)
            result.alerts.append(self.tracker.silence(turn, shown(key), int(offsets[row]), float(now[row]), labels))
