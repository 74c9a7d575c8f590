"""Opens, fills and closes windows as event time passes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import compress, pairwise

import numpy as np

from detectors.arrays import DAY, Flags, Floats, Ints, widened
from stream.config.settings import Span
from stream.formats.values import to_json
from stream.pipeline.arrivals import Arrivals
from stream.pipeline.clock import LONGEST_PAUSE
from stream.pipeline.windows.distinct import Distinct, hashed, ranges
from stream.pipeline.windows.panes import COUNT, LEAST, MOST, Panes
from stream.pipeline.windows.percentiles import Percentiles
from stream.pipeline.windows.plan import OFFSET, PROMISE, RESUMES, Plan

MOST_MERGED = 1 << 17  # cells at a time, which bounds memory when many sliding windows close at once
NEGLIGIBLE = 0.02  # of a window, that may have passed before the first event


@dataclass
class Closed:
    """A row for each key and window, in order of time."""

    closers: Ints  # the offset of the record that closed it
    ends: Floats
    elapsed: Floats
    slots: Ints
    counts: Ints
    offsets: Ints  # (row, 2): of the key's first and last record in it
    values: Floats  # (row, scored formula)
    supports: Floats  # likewise: the events behind each value, where their number says how sure it is
    partial: int  # so many leading rows are of windows that began before the stream did


@dataclass
class Windows:
    """Panes are numbered from the epoch, and a window goes by the number of its last one."""

    panes: Panes = field(default_factory=Panes)
    distinct: dict[str, Distinct] = field(default_factory=dict)
    percentiles: dict[int, Percentiles] = field(default_factory=dict)  # by the plan's series
    columns: list[int] = field(default_factory=list)  # see `Plan`
    # By slot: the count and values of its last whole window.
    usual: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    latest: dict[int, bytes | None] = field(default_factory=dict)  # by offset, each cell's last record
    now: float = np.inf
    first_open: int = 0
    first_whole: int = 0
    last_closed: int | None = None
    elapsed_panes: int = 0
    late: int = 0

    def __len__(self) -> int:
        return self.panes.count

    def add(self, arrivals: Arrivals, plan: Plan, span: Span) -> Iterator[Closed]:
        """Count the events in, and yield the windows that they close."""
        series = plan.series(arrivals.table)
        series[OFFSET], series[RESUMES] = arrivals.table.offsets, arrivals.liveness.resumes
        series[PROMISE] = np.minimum(arrivals.times + arrivals.liveness.timeouts, 1e100)
        panes = (arrivals.times // span.step).astype(np.int64)
        # A snapshot's rows all bear the time at which it was taken.
        counted = arrivals.wanted if arrivals.table.silent is None else arrivals.wanted & ~arrivals.table.silent
        setbacks = np.flatnonzero(np.diff(arrivals.now, prepend=self.now) < 0).tolist()
        for start, stop in pairwise(sorted({0, *setbacks, len(panes)})):
            now = arrivals.now[start:stop]
            if start in setbacks:
                self._begin(now[0], span)
            first_open = np.maximum((now - span.grace) // span.step, self.first_open).astype(np.int64)
            wanted, in_time = counted[start:stop], panes[start:stop] >= first_open
            self.late += int(np.count_nonzero(wanted & ~in_time & (arrivals.times[start:stop] > now - DAY)))
            self._fill(arrivals, plan, panes, series, start + np.flatnonzero(wanted & in_time))
            self.now = float(now[-1])
            yield from self._close(first_open, arrivals.table.offsets[start:stop], plan, span)
        if len(self.latest) > 2 * len(self):
            needed = self.panes.moments[: len(self), OFFSET, MOST].astype(np.int64).tolist()
            self.latest = dict(zip(needed, map(self.latest.get, needed), strict=True))

    def tick(self, now: float, offset: int, plan: Plan, span: Span) -> Iterator[Closed]:
        if self.now <= now:
            self.now = now
            yield from self._close(np.array([int((now - span.grace) // span.step)]), np.array([offset]), plan, span)

    def due(self, span: Span) -> float:
        """When the next window that holds an event closes."""
        if not len(self):
            return np.inf
        window = max(int(self.panes.used["pane"].min()), self.first_open)
        return (window + 1) * span.step + span.grace + 1e-3  # a moment later, lest rounding leave it open

    def count_open(self, span: Span) -> int:
        """Rows that the end of the input leaves unscored."""
        cells = np.sort(self.panes.used, order=("slot", "pane"))
        cells = cells[cells["pane"] * span.step < self.now + DAY]
        covered = np.where(np.diff(cells["slot"], prepend=-1), 0, np.roll(cells["pane"], 1) + span.panes)
        first = np.maximum(np.maximum(covered, self.first_open), cells["pane"])
        return int(np.maximum(cells["pane"] + span.panes - first, 0).sum())

    def latest_of(self, offsets: Ints) -> Callable[[int], bytes | None]:
        """A way to the records at these offsets, which end windows that are being closed."""
        return lambda row: self.latest.get(int(offsets[row]))

    def forget(self, slots: Ints) -> None:
        self.usual[slots[slots < len(self.usual)]] = 0
        self._retain(~np.isin(self.panes.used["slot"], slots))

    def drop_strays(self, span: Span) -> None:
        """Events from the far future wait in their panes for a while, in case the clock follows them there."""
        self._retain(self.panes.used["pane"] * span.step < self.now + DAY)

    def _begin(self, now: float, span: Span) -> None:
        """At the first event, and whenever the clock finds that it had been wrong."""
        self.first_open = int((now - span.grace) // span.step)
        self.first_whole = int(np.ceil((now - NEGLIGIBLE * span.length) / span.step)) + span.panes - 1

    def _fill(self, arrivals: Arrivals, plan: Plan, panes: Ints, series: Floats, rows: Ints) -> None:
        everything = len(rows) == len(panes)
        cells = self.panes.add(
            panes[rows], arrivals.baseline_slots[rows], series if everything else series.take(rows, axis=1)
        )
        if plan.keeps and len(arrivals.table.documents):
            last = rows[self.panes.moments[cells, OFFSET, MOST] == arrivals.table.offsets[rows]]
            records = (to_json(arrivals.table.documents[place]) for place in arrivals.table.places[last].tolist())
            self.latest.update(zip(arrivals.table.offsets[last].tolist(), records, strict=True))
        for j in {plan.series_of[aggregate.name] for aggregate in plan.percentiles}:
            present = ~np.isnan(series[j, rows])
            self.percentiles.setdefault(j, Percentiles()).add(cells[present], series[j, rows[present]])
        for aggregate in plan.distinct:
            events, name, counted = arrivals.table, aggregate.field or "", np.zeros(len(panes), bool)
            counted[rows] = True
            counted &= events.has(name) & events.matches(aggregate.where)
            hashes = hashed(list(compress(events.values(name), counted.tolist())))
            self.distinct.setdefault(aggregate.name, Distinct()).add(cells[counted[rows]], hashes)

    def _close(self, first_open: Ints, offsets: Ints, plan: Plan, span: Span) -> Iterator[Closed]:
        """`first_open` is the oldest open pane once each of the records at `offsets` was in."""
        if first_open[-1] <= self.first_open:
            return
        for windows, cells in self._members(self.first_open, int(first_open[-1]) - 1, span):
            slots = self.panes.cells["slot"][cells]
            begins = np.r_[True, (np.diff(windows) != 0) | (np.diff(slots) != 0)]
            windows, slots, groups = windows[begins], slots[begins], begins.cumsum() - 1
            moments = self.panes.merged(cells, groups)
            moments = widened(moments, max(plan.series_of.values(), default=0) + 1, axis=1)
            closed = Closed(
                closers=offsets[first_open.searchsorted(windows, "right")],
                ends=(windows + 1).astype(np.float64) * span.step,
                elapsed=self._elapsed(windows, span),
                slots=slots,
                counts=moments[:, OFFSET, COUNT].astype(np.int64),
                offsets=moments[:, OFFSET, (LEAST, MOST)].astype(np.int64),
                values=plan.values(moments, dict(self._sketched(cells, groups, plan))),
                supports=plan.supports(moments),
                partial=int(windows.searchsorted(self.first_whole)),
            )
            self._excuse(closed, (moments[:, PROMISE, MOST] < closed.ends) | (moments[:, RESUMES, MOST] > 0), plan)
            yield closed
        self.first_open = int(first_open[-1])
        self._retain(self.panes.used["pane"] + span.panes > self.first_open)

    def _sketched(self, cells: Ints, groups: Ints, plan: Plan) -> Iterator[tuple[str, Floats]]:
        for each in plan.distinct:
            yield each.name, self.distinct.setdefault(each.name, Distinct()).counts(cells, groups)
        for each in plan.percentiles:
            sketch = self.percentiles.setdefault(plan.series_of[each.name], Percentiles())
            yield each.name, sketch.of(cells, groups, each.percent or 0)

    def _members(self, first: int, last: int, span: Span) -> Iterator[tuple[Ints, Ints]]:
        """Each window from `first` to `last` paired with each of its cells, by window, key and pane."""
        used = self.panes.used
        starts = np.maximum(used["pane"], first)
        sizes = np.maximum(np.minimum(used["pane"] + span.panes, last + 1) - starts, 0)
        if sizes.sum() > MOST_MERGED and first < last:
            yield from self._members(first, (first + last) // 2, span)
            yield from self._members((first + last) // 2 + 1, last, span)
        elif sizes.any():
            windows, cells = ranges(starts, sizes), np.arange(len(used)).repeat(sizes)
            order = np.lexsort((used["pane"][cells], used["slot"][cells], windows))
            yield windows[order], cells[order]

    def _elapsed(self, windows: Ints, span: Span) -> Floats:
        steps = np.diff(windows, prepend=windows[0] if self.last_closed is None else self.last_closed)
        elapsed = self.elapsed_panes + steps.clip(0, max(int(LONGEST_PAUSE / span.step), 1)).cumsum()
        self.last_closed, self.elapsed_panes = int(windows[-1]), int(elapsed[-1])
        seconds: Floats = elapsed * float(span.step)
        return seconds

    def _excuse(self, closed: Closed, cut: Flags, plan: Plan) -> None:
        """An outage is a silence incident. It must not page again as the thin windows at its edges."""
        rows = np.column_stack((closed.counts, closed.values))
        if (needed := int(closed.slots.max()) + 1) > len(self.usual):
            self.usual = widened(self.usual, needed * 3 // 2)
        self.usual = widened(self.usual, rows.shape[1], axis=1)
        edges = np.unique(closed.ends.searchsorted(closed.ends[cut])).tolist()
        for start, stop in pairwise(sorted({0, *edges, len(rows)})):
            thin, whole = start + np.flatnonzero(cut[start:stop]), start + np.flatnonzero(~cut[start:stop])
            if len(thin):
                usual, values = self.usual[closed.slots[thin]], closed.values[thin]
                share = closed.counts[thin] / np.maximum(usual[:, 0], 1)
                closed.values[thin] = np.where(plan.explained_by_shortfall(values, usual[:, 1:], share), np.nan, values)
            self.usual[closed.slots[whole]] = rows[whole]  # of a key's several rows, the last stays

    def _retain(self, wanted: Flags) -> None:
        if not wanted.all():
            numbers = self.panes.retain(wanted)
            sketches: list[Distinct | Percentiles] = [*self.distinct.values(), *self.percentiles.values()]
            for sketch in sketches:
                sketch.renumber(numbers)
