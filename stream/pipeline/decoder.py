"""From a batch of JSON records to columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import repeat
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from detectors.arrays import Floats, Ints
from stream.config.settings import MESSAGE_KEY, Settings
from stream.errors import BadSetting
from stream.formats import times, values
from stream.formats.packing import to_array
from stream.formats.records import Records, Reject
from stream.formats.table import Table
from stream.formats.times import Spelling
from stream.formats.values import ABSENT, Leaves
from stream.pipeline.layout import Layout
from stream.pipeline.roles import Role
from stream.pipeline.schema import Schema

STRETCH_CELLS = 100_000  # values whose objects fit the processor's cache, and become columns while they are there
CONVERTERS: dict[Role, Callable[[object], Any]] = {
    Role.NUMBER: values.to_number,
    Role.CATEGORY: values.to_category,
    Role.KEY: values.to_key,
    Role.INPUT: values.to_scalar,
}


@dataclass
class _Stretch:
    """Consecutive records. One that does not fit the layout stands as a blank struct."""

    structs: list[Any] = field(default_factory=list)
    misfits: dict[int, Leaves] = field(default_factory=dict)
    unread: list[int] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)


class Decoder:
    """Records that fit the schema are decoded with no Python code run for each. The others are read
    one by one, and teach the schema. Which way a record goes depends only on the records before it.
    """

    def __init__(self, schema: Schema, settings: Settings) -> None:
        self.schema, self.settings = schema, settings
        self.zone = ZoneInfo(settings.timezone)
        self._lay_out()

    def decode(self, records: Records) -> Iterator[Table]:
        """The schema stays as it was for these events until the next ones are asked for."""
        records = replace(records, keys=records.keys and cache(records.keys))
        start, screened, stretch, parts = 0, _screened(records), _Stretch(), []
        while start < len(screened):
            unread = iter(screened[start + len(stretch.structs) : start + self.longest])
            lesson = self._read(unread, records, start, stretch)
            if stretch.structs:
                parts.append(self._events(stretch, records, start))
                start, stretch = start + len(stretch.structs), _Stretch()
            if parts and (lesson or start == len(screened)):
                yield Table.joined(parts)
                parts = []
            if lesson:
                self.schema.learn(lesson, self.settings)
                self._lay_out()
                stretch = _Stretch([self.layout.blank], {0: lesson})

    def _lay_out(self) -> None:
        schema = self.schema
        self.layout, self.longest = Layout(schema), STRETCH_CELLS // max(len(schema.fields), 12)
        self.decode_one = msgspec.json.Decoder(self.layout.struct, strict=False).decode
        self.key_fields = list(map(schema.find, self.settings.key_fields))
        self.inputs = {wanted: name for wanted in self.settings.inputs if (name := schema.find(wanted))}
        self.numbers = {name: j for j, name in enumerate(schema.columns) if schema.fields[name].role is Role.NUMBER}
        # Conditions and aggregates read their inputs as lists.
        self.floats = self.numbers.keys() - self.inputs.values()
        if schema.time and schema.fields[schema.time].why in (Spelling.ZONED, Spelling.EPOCH):
            self.floats.add(schema.time)

    def _read(self, unread: Iterator[Any], records: Records, start: int, stretch: _Stretch) -> Leaves | None:
        """Read on to the end, or up to the first event that changes the schema, which is returned."""
        while True:
            try:
                stretch.structs.extend(map(self.decode_one, unread))  # keeps what came before an error
                return None
            except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
                place = len(stretch.structs)
            record, offset = records.values[start + place], int(records.offsets[start + place])
            try:
                if offset in records.faults:
                    raise values.Unreadable(records.faults[offset])
                leaves = None if record is None else values.parse(record)
            except values.Unreadable as error:
                leaves = None
                stretch.rejects.append(
                    Reject(offset, error.reason, (records.originals or records.values)[start + place] or b"")
                )
            if leaves is None:
                stretch.unread.append(place)
            elif self.schema.lesson(leaves, self.settings):
                return leaves
            else:
                stretch.misfits[place] = leaves
            stretch.structs.append(self.layout.blank)

    def _events(self, stretch: _Stretch, records: Records, start: int) -> Table:
        schema, count = self.schema, len(stretch.structs)
        cells = self.layout.columns(stretch.structs, self.floats)
        read = np.delete(np.arange(count), stretch.unread) if stretch.unread else np.arange(count)
        for name, found in schema.fields.items():
            if name not in self.floats and (convert := CONVERTERS.get(found.role)):
                column = cells[name] = cells.get(name) or [convert(None)] * count
                for place, event in stretch.misfits.items():
                    column[place] = convert(event.get(name, ABSENT)[1])
                for place in reversed(stretch.unread):
                    del column[place]

        numbers = np.zeros((len(read), len(schema.columns)))
        for name, j in self.numbers.items():
            numbers[:, j] = _mended(name, cells, stretch, read) if name in self.floats else to_array(cells[name])
        wanted = {name: name for name in schema.columns if name not in self.numbers} | self.inputs
        seconds = self._times(schema.time, cells, stretch)[read] if schema.time else None
        if seconds is not None and schema.hour:
            seconds = times.at_hours(seconds, cells[schema.hour], self.zone)
        return Table(
            places=start + read,
            offsets=records.offsets[start + read],
            documents=records.values,
            times=seconds,
            keys=self._keys(cells, records, start + read),
            numbers=numbers,
            columns=self.numbers,
            cells={alias: cells[name] for alias, name in wanted.items() if schema.fields[name].role in CONVERTERS},
            rejects=stretch.rejects,
            tombstones=len(stretch.unread) - len(stretch.rejects),
        )

    def _keys(self, cells: dict[str, list[Any]], records: Records, places: Ints) -> list[str] | None:
        if self.settings.key == MESSAGE_KEY and len(places):
            if not records.keys:
                raise BadSetting(f"--key {MESSAGE_KEY} means the Kafka message key, and a file has none. Name a field.")
            keys = list(map(records.keys().__getitem__, places.tolist()))
            present: Iterator[Any] = map({None: b""}.get, keys, keys)  # type: ignore[arg-type]
            return list(map(bytes.decode, present, repeat("utf-8"), repeat("backslashreplace")))
        parts = [
            _texts(cells[name]) if name and self.schema.fields[name].role is Role.KEY else repeat("", len(places))
            for name in self.key_fields
        ]
        if len(parts) > 1:
            return list(map(values.KEY_JOINT.join, zip(*parts, strict=True)))
        return list(parts[0]) if parts else None

    def _times(self, name: str, cells: dict[str, Any], stretch: _Stretch) -> Floats:
        column, form = cells.get(name), self.schema.time_format
        if column is None:
            seconds = np.full(len(stretch.structs), np.nan)
        elif (spelling := self.schema.fields[name].why) == Spelling.ZONED:
            seconds = column
        elif spelling == Spelling.LOCAL:
            seconds = times.from_local(column, self.zone)
        elif spelling == Spelling.EPOCH:
            seconds = times.from_epochs(column)
        else:
            seconds = times.from_formatted(column, self.zone, form)
        for place, event in stretch.misfits.items():
            seconds[place] = times.to_time(event.get(name, ABSENT)[1], self.zone, form)
        return np.where((seconds > times.EARLIEST) & (seconds < times.LATEST), seconds, np.nan)


def _mended(name: str, cells: dict[str, Any], stretch: _Stretch, read: Ints) -> Floats:
    """A column that came as an array, with the misfits' values and without the unread records."""
    column: Floats = cells[name] if name in cells else np.full(len(stretch.structs), np.nan)
    if stretch.misfits:
        misfits = [values.to_number(event.get(name, ABSENT)[1]) for event in stretch.misfits.values()]
        column[list(stretch.misfits)] = to_array(misfits)
    return column[read] if stretch.unread else column


def _texts(cells: list[Any]) -> Iterable[str]:
    try:
        "".join(cells)  # the quickest way to find that all are text already
    except TypeError:
        return map(str, cells)
    return cells


def _screened(records: Records) -> Sequence[bytes | None]:
    """With None for each that is too large or has a fault, which sends it the slow way to be refused."""
    with suppress(TypeError):  # a tombstone has no length
        if not records.faults and max(map(len, records.values), default=0) <= values.LARGEST_RECORD:  # type: ignore[arg-type]
            return records.values
    return [
        None if offset in records.faults or len(record or b"") > values.LARGEST_RECORD else record
        for offset, record in zip(records.offsets.tolist(), records.values, strict=True)
    ]
