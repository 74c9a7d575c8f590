"""Reads events that come one to a record: as JSON, or already decoded from Avro, Protobuf or an envelope."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from detectors.arrays import Floats, Ints
from stream.config.settings import Settings
from stream.formats import times, values
from stream.formats.packing import to_array
from stream.formats.records import Document, Records, Reject
from stream.formats.table import Table
from stream.formats.times import Spelling
from stream.formats.values import ABSENT, Leaves
from stream.pipeline.decoding.assembly import Assembler, Convert
from stream.pipeline.decoding.layout import Layout
from stream.pipeline.schema import Schema

STRETCH_CELLS = 100_000  # values whose objects fit the processor's cache, and become columns while they are there


@dataclass
class _Stretch:
    """Consecutive records. One that does not fit the layout stands as a blank struct."""

    structs: list[Any] = field(default_factory=list)
    misfits: dict[int, Leaves] = field(default_factory=dict)
    unread: list[int] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    skipped: int = 0


class DocumentReader:
    """Records that fit the schema are decoded with no Python code run for each. The others are read
    one by one, and teach the schema.
    """

    def __init__(self, schema: Schema, settings: Settings) -> None:
        self.schema, self.settings, self.stale = schema, settings, True

    def lay_out(self) -> None:
        """After a change to the schema."""
        schema, self.stale = self.schema, False
        self.assembler, self.layout = Assembler(schema, self.settings), Layout(schema)
        self.longest = STRETCH_CELLS // max(len(schema.fields), 12)
        self.decode_json = msgspec.json.Decoder(self.layout.struct, strict=False).decode
        vars(self).pop("_decode_any", None)
        # Conditions and aggregates read their inputs as lists.
        self.floats = self.assembler.numbers.keys() - self.assembler.inputs.values()
        self.floats |= {name for name in schema.times if schema.fields[name].why in (Spelling.ZONED, Spelling.EPOCH)}

    def tables(self, records: Records, start: int, stop: int, first: int) -> Iterator[Table]:
        """Of the records from `start` to `stop`. The batch begins at position `first` in the stream."""
        if self.stale:
            self.lay_out()
        base, screened, stretch, parts = start, _screened(records[start:stop]), _Stretch(), []
        while start < stop:
            unread = iter(screened[start - base + len(stretch.structs) : start - base + self.longest])
            news = self._read(unread, records, start, stretch)
            if stretch.structs:
                parts.append(self._table(stretch, records, start))
                start, stretch = start + len(stretch.structs), _Stretch()
            if parts and (news or start == stop):
                yield Table.joined(parts)
                parts = []
            if news:
                self.schema.learn(news, self.settings, first + start)
                self.lay_out()
                stretch = _Stretch([self.layout.blank], {0: news})

    @cached_property
    def _decode_any(self) -> Callable[[Any], Any]:
        struct, decode_json, convert = Layout(self.schema, decoded=True).struct, self.decode_json, msgspec.convert
        return lambda record: convert(record, struct, strict=False) if type(record) is dict else decode_json(record)

    def _read(self, unread: Iterator[Any], records: Records, start: int, stretch: _Stretch) -> Leaves | None:
        """Read on to the end, or up to the first event that changes the schema, which is returned."""
        decode = self._decode_any if records.decoded else self.decode_json
        while True:
            try:
                stretch.structs.extend(map(decode, unread))  # keeps what came before an error
                return None
            except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
                place = len(stretch.structs)
            record, offset, leaves = records.values[start + place], int(records.offsets[start + place]), None
            try:
                if offset in records.faults:
                    raise values.Unreadable(records.faults[offset])
                leaves = None if record is None else values.parse(record)
            except values.Unreadable as error:
                stretch.rejects.append(records.reject(start + place, error.reason))
            if leaves is None:
                stretch.unread.append(place)
                stretch.skipped += offset in records.skipped
            elif self.schema.is_changed_by(leaves):
                return leaves
            else:
                stretch.misfits[place] = leaves
            stretch.structs.append(self.layout.blank)

    def _table(self, stretch: _Stretch, records: Records, start: int) -> Table:
        read = np.delete(np.arange(len(stretch.structs)), stretch.unread)
        columns = _Columns(self.layout.columns(stretch.structs, self.floats), stretch, read, self, records.decoded)
        table = self.assembler.table(columns, records, start + read)
        table.rejects, table.skipped = stretch.rejects, stretch.skipped
        table.tombstones = len(stretch.unread) - len(stretch.rejects) - stretch.skipped
        return table


@dataclass
class _Columns:
    """The columns of a stretch's structs, with the misfits' values and without the unread records."""

    columns: dict[str, Any]
    stretch: _Stretch
    read: Ints
    reader: DocumentReader
    decoded: bool

    def numbers(self, name: str) -> Floats:
        if name not in self.reader.floats:
            return to_array(self.cells(name, values.to_number))
        column: Floats = self.columns[name] if name in self.columns else np.full(len(self.stretch.structs), np.nan)
        if misfits := self.stretch.misfits:
            column[list(misfits)] = to_array([values.to_number(each.get(name, ABSENT)[1]) for each in misfits.values()])
        return column[self.read] if self.stretch.unread else column

    def cells(self, name: str, convert: Convert) -> list[Any]:
        column = self.columns.get(name) or [convert(None)] * len(self.stretch.structs)
        if self.decoded:
            column = _encodable(column)
        for place, event in self.stretch.misfits.items():
            column[place] = convert(event.get(name, ABSENT)[1])
        return list(map(column.__getitem__, self.read.tolist())) if self.stretch.unread else column

    def seconds(self, name: str) -> Floats:
        column, found, zone = self.columns.get(name), self.reader.schema.fields[name], self.reader.assembler.zone
        seconds: Floats
        if column is None:
            seconds = np.full(len(self.stretch.structs), np.nan)
        elif found.why == Spelling.ZONED:
            seconds = column
        elif found.why == Spelling.LOCAL:
            seconds = times.from_local(times.wall_clock(column), zone)
        elif found.why == Spelling.EPOCH:
            seconds = times.from_epochs(column)
        else:
            seconds = times.from_formatted(column, zone, found.time_format)
        for place, event in self.stretch.misfits.items():
            seconds[place] = times.to_time(event.get(name, ABSENT)[1], zone, found.time_format)
        return seconds[self.read]


def _encodable(cells: list[Any]) -> list[Any]:
    """The JSON decoder refuses half a surrogate pair, but a dict may hold one."""
    try:
        msgspec.json.encode(cells)
    except UnicodeEncodeError:
        return [values.encodable(cell) if isinstance(cell, str) else cell for cell in cells]
    return cells


def _screened(records: Records) -> Sequence[Document]:
    """With None for each that is too large or has a fault, which sends it the slow way to be refused."""
    with suppress(TypeError):  # a tombstone has no length
        if not records.faults and max(map(len, records.values), default=0) <= values.LARGEST_RECORD:  # type: ignore[arg-type]
            return records.values
    return [
        None if offset in records.faults or len(record or b"") > values.LARGEST_RECORD else record
        for offset, record in zip(records.offsets.tolist(), records.values, strict=True)
    ]
