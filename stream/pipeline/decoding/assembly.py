"""Makes a table from the columns of some events, by the role of each field."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import repeat
from typing import Any, Protocol
from zoneinfo import ZoneInfo

import numpy as np

from detectors.arrays import Floats, Ints
from stream.config.settings import MESSAGE_KEY, Settings
from stream.errors import BadSetting
from stream.formats import times, values
from stream.formats.records import Category, Records
from stream.formats.series import KEY_END, series_id
from stream.formats.table import Table
from stream.pipeline import roles
from stream.pipeline.roles import Role
from stream.pipeline.schema import Schema

Convert = Callable[[object], Any]

CONVERTERS: dict[Role, Convert] = {
    Role.NUMBER: values.to_number,
    Role.CATEGORY: values.to_category,
    Role.TAG: values.to_category,
    Role.KEY: values.to_key,
    Role.INPUT: values.to_scalar,
}
OF_KINDS = {roles.HTTP_STATUS: roles.status_class, roles.PLACEHOLDER: roles.unless_number}


class Columns(Protocol):
    """Of some readable events. A field that they lack is missing in all."""

    def numbers(self, name: str) -> Floats: ...
    def cells(self, name: str, convert: Convert) -> list[Any]: ...
    def seconds(self, name: str) -> Floats: ...


class Assembler:
    """For one state of the schema."""

    def __init__(self, schema: Schema, settings: Settings) -> None:
        self.schema, self.settings, self.zone = schema, settings, ZoneInfo(settings.timezone)
        self.key_fields, self.tags = list(map(schema.find, settings.key_fields)), schema.with_role(Role.TAG)
        self.inputs = {wanted: name for wanted in settings.inputs if (name := schema.find(wanted))}
        self.numbers = {name: j for name, j in schema.scored.items() if schema.fields[name].role is Role.NUMBER}
        self.listed = {name: name for name in schema.scored if name not in self.numbers} | self.inputs

    def table(self, columns: Columns, records: Records, places: Ints) -> Table:
        numbers = np.full((len(places), len(self.schema.columns)), np.nan)
        for name, j in self.numbers.items():
            numbers[:, j] = columns.numbers(name)
        fields, keys = self.schema.fields, self._keys(columns, records, places)
        cells = {
            alias: self._cells(columns, name) for alias, name in self.listed.items() if fields[name].role in CONVERTERS
        }
        table = Table(places, records.offsets[places], self._times(columns), keys, numbers, self.numbers, cells)
        table.documents, table.silent = records.values, None if records.silent is None else records.silent[places]
        if self.tags:
            tags = zip(*(self._cells(columns, name) for name in self.tags), strict=True)
            table.series = list(map(_series, keys or repeat(""), repeat(tuple(self.tags)), tags))
        return table

    def _cells(self, columns: Columns, name: str) -> list[Any]:
        found = self.schema.fields[name]
        cells = columns.cells(name, CONVERTERS[found.role])
        return list(map(OF_KINDS[found.why], cells)) if found.why in OF_KINDS else cells

    def _keys(self, columns: Columns, records: Records, places: Ints) -> list[str] | None:
        if self.settings.key == MESSAGE_KEY:
            return message_keys(records, places)
        parts = [
            _texts(self._cells(columns, name))
            if name and self.schema.fields[name].role is Role.KEY
            else repeat("", len(places))
            for name in self.key_fields
        ]
        if len(parts) > 1:
            return list(map(values.KEY_JOINT.join, zip(*parts, strict=True)))
        return list(parts[0]) if parts else None

    def _times(self, columns: Columns) -> Floats | None:
        seconds = None
        for name in self.schema.times:
            own = times.in_range(columns.seconds(name))
            if self.schema.hour and seconds is None:
                own = times.at_hours(own, self._cells(columns, self.schema.hour), self.zone)
            seconds = own if seconds is None else np.where(np.isnan(seconds), own, seconds)
        return seconds


def message_keys(records: Records, places: Ints) -> list[str]:
    if not len(places):
        return []
    if not records.keys:
        raise BadSetting(f"--key {MESSAGE_KEY} means the Kafka message key, and a file has none. Name a field.")
    keys = list(map(records.keys().__getitem__, places.tolist()))
    present: Iterable[Any] = map({None: b""}.get, keys, keys)  # type: ignore[arg-type]
    return list(map(bytes.decode, present, repeat("utf-8"), repeat("backslashreplace")))


@lru_cache(maxsize=1 << 16)
def _series(key: str, names: tuple[str, ...], tags: tuple[Category, ...]) -> str:
    return key + KEY_END + series_id("", dict(zip(names, map(values.to_key, tags), strict=True)))


def _texts(cells: list[Any]) -> Iterable[str]:
    try:
        "".join(cells)  # the quickest way to find that all are text already
    except TypeError:
        return map(str, cells)
    return cells
