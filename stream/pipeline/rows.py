"""From arrivals and closed windows to the model's rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.rows import Rows
from stream.config.settings import Settings, Span
from stream.formats.table import Table
from stream.formats.times import to_local
from stream.pipeline.arrivals import Arrivals
from stream.pipeline.backlog import Backlog, Held
from stream.pipeline.batch import Batch
from stream.pipeline.fields.names import among
from stream.pipeline.interner import Interner
from stream.pipeline.result import Aggregated, BatchResult, Scored
from stream.pipeline.roles import Role
from stream.pipeline.schema import Schema
from stream.pipeline.series import SeriesIndex
from stream.pipeline.windows.plan import Plan
from stream.pipeline.windows.windows import Closed, Windows


@dataclass
class RowMaker:
    """Rows that cannot be scored go straight to the result."""

    settings: Settings
    schema: Schema
    keys: Interner
    series: SeriesIndex
    categories: dict[int, Interner]
    result: BatchResult

    def of_events(self, arrivals: Arrivals, backlog: Backlog) -> Iterator[Batch]:
        wanted, table = arrivals.wanted, arrivals.table.where(arrivals.wanted)
        about = Scored(table.offsets, arrivals.times[wanted], table.keys, indexes=table.indexes, series=table.series)
        if not (self.schema.columns and len(table)):
            self.result.scored.append(about.part(slice(None)))
            backlog.hold(arrivals)
            return
        if held := backlog.take(int(arrivals.positions[wanted][0]), self.schema, self.settings):
            yield self._of_backlog(*held)
        unwatched = self._unwatched()
        values = self._values(table, arrivals.positions[wanted], unwatched)
        rows = Rows(arrivals.elapsed[wanted], arrivals.local[wanted], arrivals.slots[wanted], values)
        rows.silent = table.silent
        if arrivals.sources is not None:
            rows.sources = arrivals.sources[wanted]
            rows.groups = self.series.groups_of(rows.sources)
        yield Batch(
            rows,
            about,
            list(self.schema.columns),
            lambda row: table.documents[table.places[row]],
            self.categories,
            series=None if rows.sources is None else self.series,
            unwatched=unwatched,
        )

    def of_windows(self, closings: Iterator[Closed], windows: Windows, plan: Plan, span: Span) -> Iterator[Batch]:
        names, series = [formula.name for formula in plan.scored], self.series if len(self.series) else None
        for closed in closings:
            local = to_local(closed.ends - span.length, ZoneInfo(self.settings.timezone))
            rows = Rows(closed.elapsed, local, closed.slots, closed.values, counts=closed.supports)
            held = Aggregated(span.length, closed.counts, closed.offsets, names, closed.values)
            about = Scored(closed.closers, closed.ends, None, held)
            if series:
                rows.slots, rows.sources = series.slot_of[closed.slots], closed.slots
                rows.groups = series.groups_of(closed.slots)
                about.series = list(map(series.ids.names.__getitem__, closed.slots.tolist()))
            if self.settings.key or len(self.keys):
                about.keys = list(map(self.keys.names.__getitem__, rows.slots.tolist()))
            self.result.windows += len(about)
            if unscored := closed.partial if names else len(about):
                self.result.scored.append(about.part(slice(unscored)))
            if unscored < len(about):
                whole = slice(unscored, None)
                latest = windows.latest_of(closed.offsets[whole, 1])
                yield Batch(rows[whole], about.part(whole), names, latest, {}, plan.functions, series, plan.unwatched)

    def _of_backlog(self, events: list[Held], table: Table) -> Batch:
        offsets, times, elapsed, local, slots = map(np.array, list(zip(*events, strict=True))[1:])
        values = self._values(table, np.zeros(len(events), np.int64), unwatched := self._unwatched())
        rows = Rows(elapsed, local, slots, values, silent=np.ones(len(events), bool))
        about, names = Scored(offsets, times, [self.keys.names[slot] for slot in slots]), list(self.schema.columns)
        return Batch(
            rows, about, names, lambda row: events[row].document, self.categories, unwatched=unwatched, is_backlog=True
        )

    def _values(self, table: Table, positions: Ints, unwatched: list[int]) -> Floats:
        """The table's numbers, with the codes of its categories."""
        for name, j in self.schema.scored.items():
            if self.schema.fields[name].role is Role.CATEGORY:
                codes = self.categories.setdefault(j, Interner()).slots(table.cells[name], positions)
                table.numbers[:, j] = np.where(codes, codes, np.nan)
        table.numbers[:, unwatched] = np.nan
        return table.numbers

    def _unwatched(self) -> list[int]:
        set_aside, retired = (*self.settings.keep, *self.settings.ignore), self.schema.retired
        if not (set_aside or retired):
            return []
        return [j for j, name in enumerate(self.schema.columns) if name in retired or among(name, set_aside)]
