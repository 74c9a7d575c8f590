"""Reads events that come as columns. Only the rows that teach the schema are looked at one by one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from detectors.arrays import Floats, Ints
from stream.config.settings import Settings
from stream.formats import times, values
from stream.formats.frame import Frame
from stream.formats.records import Fault, Records
from stream.formats.table import Table, finite
from stream.formats.times import Spelling
from stream.pipeline.decoding.assembly import Assembler, Convert
from stream.pipeline.roles import Role
from stream.pipeline.schema import Schema


class FrameReader:
    def __init__(self, schema: Schema, settings: Settings) -> None:
        self.schema, self.settings = schema, settings
        self.lay_out()

    def lay_out(self) -> None:
        self.assembler = Assembler(self.schema, self.settings)

    def tables(self, records: Records, start: int, stop: int, first: int) -> Iterator[Table]:
        """Of the rows from `start` to `stop`. The batch begins at position `first` in the stream."""
        frame, unseen = cast(Frame, records.values), start
        while news := self._next_news(frame, unseen, stop):
            place, leaves = news
            if place > start:
                yield self._table(records, frame, start, place)
            self.schema.learn(leaves, self.settings, first + place)
            self.lay_out()
            start, unseen = place, place + 1
        yield self._table(records, frame, start, stop)

    def _next_news(self, frame: Frame, start: int, stop: int) -> tuple[int, values.Leaves] | None:
        """The first row that changes the schema. Those before it are sampled."""
        fields, rows = self.schema.fields, np.array(frame.rows[start:stop])
        open_columns = [name for name in frame.columns if name not in fields or fields[name].role is Role.UNDECIDED]
        telling = np.zeros(len(rows), bool)
        telling[:1] = any(name not in fields for name in open_columns)
        for name in open_columns if len(rows) else ():
            if (numbers := frame.columns[name].numbers) is not None:
                telling |= ~np.isnan(numbers[rows])
            else:
                distinct, codes = frame.columns[name].coded
                telling |= ~np.fromiter(map(values.is_blank, distinct), bool, len(distinct))[codes[rows]]
        for place in (start + np.flatnonzero(telling)).tolist():
            try:
                leaves = values.parse(frame[place])
            except values.Unreadable:
                continue
            if self.schema.is_changed_by(leaves):
                return place, leaves
        return None

    def _table(self, records: Records, frame: Frame, start: int, stop: int) -> Table:
        base = frame.rows.start
        broken = [row - base for row in frame.broken if start <= row - base < stop]
        places = np.delete(np.arange(start, stop), [place - start for place in broken])
        table = self.assembler.table(_Columns(frame, base + places, self.assembler), records, places)
        table.rejects = [records.reject(place, Fault.NOT_JSON, frame.broken[base + place]) for place in broken]
        return table


@dataclass
class _Columns:
    frame: Frame
    rows: Ints
    assembler: Assembler

    def numbers(self, name: str) -> Floats:
        column = self.frame.columns.get(name)
        if column and (numbers := column.numbers) is not None:
            return finite(numbers[self.rows])
        return finite(np.array(self.cells(name, values.to_number), np.float64))

    def cells(self, name: str, convert: Convert) -> list[Any]:
        if not (column := self.frame.columns.get(name)):
            return [convert(None)] * len(self.rows)
        distinct, codes = column.coded
        used, codes = np.unique(codes[self.rows], return_inverse=True)
        converted = np.fromiter(map(convert, map(distinct.__getitem__, used.tolist())), object, len(used))
        cells: list[Any] = converted[codes].tolist()
        return cells

    def seconds(self, name: str) -> Floats:
        column, found, zone = self.frame.columns.get(name), self.assembler.schema.fields[name], self.assembler.zone
        if column and found.why == Spelling.EPOCH and (numbers := column.numbers) is not None:
            return times.from_epochs(numbers[self.rows])
        zoned, is_iso = found.why == Spelling.ZONED, found.why in (Spelling.ZONED, Spelling.LOCAL)
        if column and is_iso and (seconds := column.seconds(zoned=zoned)) is not None:
            return seconds[self.rows] if zoned else times.from_local(seconds[self.rows], zone)
        return np.array(self.cells(name, lambda cell: times.to_time(cell, zone, found.time_format)), np.float64)
