"""From a batch of JSON records to columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from detectors.arrays import Floats
from stream.events import times, values
from stream.events.layout import Layout
from stream.events.records import Events, Records, Reject
from stream.events.roles import Role
from stream.events.schema import Schema
from stream.events.times import Spelling
from stream.events.values import ABSENT, Leaves
from stream.settings import Settings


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

    def decode(self, records: Records) -> Iterator[Events]:
        """The schema stays as it was for these events until the next ones are asked for."""
        start, unread = 0, iter(records.values)
        while start < len(records.values):
            stretch = _Stretch()
            lesson = self._read(unread, records, start, stretch)
            yield self._columns(stretch, start)
            start += len(stretch.structs)
            if lesson:
                self.schema.survey(lesson, self.settings)
                self._lay_out()

    def _lay_out(self) -> None:
        self.layout = Layout(self.schema)
        self.decode_one = msgspec.json.Decoder(self.layout.struct, strict=False).decode

    def _read(self, unread: Iterator[Any], records: Records, start: int, stretch: _Stretch) -> Leaves | None:
        """Read on to the end, or through the first event that changes the schema, which is returned."""
        while True:
            try:
                stretch.structs.extend(map(self.decode_one, unread))  # keeps what came before an error
                return None
            except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
                place = len(stretch.structs)
            stretch.structs.append(self.layout.blank)
            record = records.values[start + place]
            if record is None:
                stretch.unread.append(place)
                continue
            try:
                leaves = stretch.misfits[place] = values.parse(record)
            except values.Unreadable as error:
                stretch.unread.append(place)
                stretch.rejects.append(Reject(int(records.offsets[start + place]), error.reason, record))
                continue
            if self.schema.would_change(leaves):
                return leaves
            self.schema.survey(leaves, self.settings)

    def _columns(self, stretch: _Stretch, start: int) -> Events:
        schema, count = self.schema, len(stretch.structs)
        cells = self.layout.columns(stretch.structs)
        read = np.delete(np.arange(count), stretch.unread)

        def column(name: str, convert: Any) -> list[Any]:
            found = cells.get(name) or [convert(None)] * count
            for place, event in stretch.misfits.items():
                found[place] = convert(event.get(name, ABSENT)[1])
            for place in reversed(stretch.unread):
                del found[place]
            return found

        events = Events(start + read, None, None, np.empty((len(read), len(schema.columns))), {}, stretch.rejects)
        events.tombstones = len(stretch.unread) - len(stretch.rejects)
        for j, name in enumerate(schema.columns):
            if schema.fields[name].role is Role.NUMBER:
                events.numbers[:, j] = np.fromiter(column(name, values.to_number), np.float64, len(read))
            else:
                events.numbers[:, j], events.categories[j] = 0, column(name, values.to_category)
        events.numbers[np.isinf(events.numbers)] = np.nan
        events.numbers.clip(-values.LARGEST, values.LARGEST, out=events.numbers)
        if schema.key:
            events.keys = list(map(str, column(schema.key, values.to_key)))
        if schema.time:
            seconds = self._times(cells[schema.time]) if schema.time in cells else np.full(count, np.nan)
            for place, event in stretch.misfits.items():
                seconds[place] = times.to_time(event.get(schema.time, ABSENT)[1], self.zone)
            events.times = np.where((seconds > times.EARLIEST) & (seconds < times.LATEST), seconds, np.nan)[read]
        return events

    def _times(self, cells: list[Any]) -> Floats:
        match self.schema.fields[self.schema.time or ""].why:
            case Spelling.ZONED:
                return times.from_zoned(cells)
            case Spelling.LOCAL:
                return times.from_local(cells, self.zone)
            case _:
                return times.from_epochs(np.fromiter(cells, np.float64, len(cells)))
