"""Reads the labels beside the pipeline, which is never shown them."""

import math
from collections import defaultdict
from functools import lru_cache
from itertools import compress, repeat

import numpy as np
from msgspec.structs import replace

from detectors.arrays import Flags
from stream.config.settings import Settings
from stream.errors import BadSetting
from stream.formats.records import Category, Records
from stream.formats.values import is_blank, to_number
from stream.pipeline.decoder import Decoder
from stream.pipeline.result import Aggregated, Scored
from stream.pipeline.schema import Schema, covers


def blind_to(label: str, settings: Settings) -> Settings:
    """Settings under which the label can sway no score."""
    uses = {
        "--key": settings.key_fields,
        "--time": filter(None, [settings.time]),
        "--fields": settings.fields,
        "a condition or an aggregate": settings.inputs,
    }
    for use, names in uses.items():
        if any(covers(label, name) for name in names):
            raise BadSetting(f"{label!r} is the label, which must not reach a model. Remove it from {use}.")
    return settings if label in settings.ignore else replace(settings, ignore=(*settings.ignore, label))


class Labels:
    """One partition's. Each batch is `read` before its rows are asked about."""

    def __init__(self, label: str, settings: Settings) -> None:
        reading = {name: getattr(settings, name) for name in ("key", "time", "time_format", "timezone", "where")}
        self.label, self.windowed = label, bool(settings.window)
        self.decoder = Decoder(Schema(), Settings(fields=(label,), roles=((label, "category"),), **reading))
        self.offsets: list[int] = []  # of the labelled events in the latest batch
        self.waiting: dict[Category, list[tuple[int, float]]] = defaultdict(list)  # for their windows: offset, time

    @property
    def complaint(self) -> str | None:
        schema = self.decoder.schema
        return schema.lacks("--label", [] if schema.find(self.label) else [self.label])

    def read(self, records: Records) -> None:
        self.offsets = []
        for events in self.decoder.decode(records):
            cells = events.values(self.decoder.schema.find(self.label) or "")
            labelled = np.fromiter(map(_is_set, cells), bool, len(events))
            chosen = events.where(labelled & events.matches(self.decoder.settings.condition))
            offsets = records.offsets[chosen.places].tolist()
            self.offsets += offsets
            if self.windowed and offsets:
                times = records.timestamps()[chosen.places] if chosen.times is None else chosen.times
                for key, offset, time in zip(chosen.keys or repeat(None), offsets, times.tolist(), strict=False):
                    self.waiting[key].append((offset, time))

    def of(self, scored: Scored) -> Flags:
        if not scored.windows:
            return np.isin(scored.offsets, self.offsets)
        keys, labelled = scored.keys or [None] * len(scored), np.zeros(len(scored), bool)
        for row in compress(range(len(scored)), map(self.waiting.get, keys)):
            labelled[row] = self._holds_one(keys[row], scored.windows, row, float(scored.times[row]))
        return labelled

    def _holds_one(self, key: Category, windows: Aggregated, row: int, end: float) -> bool:
        """Events may be out of order, so offsets alone cannot tell, except for an event that has no time."""
        first, last = windows.offsets[row].tolist()
        waiting = self.waiting[key] = [event for event in self.waiting[key] if not event[1] < end - windows.length]
        return any(first <= offset <= last and not time >= end for offset, time in waiting)


@lru_cache(maxsize=1024)
def _is_set(cell: Category) -> bool:
    if is_blank(cell):
        return False
    text = str(cell).strip().lower()
    number = {"true": 1.0, "false": 0.0}.get(text, to_number(text))
    if math.isnan(number):
        raise BadSetting(f"--label holds {cell!r}. A label is true or false, or a number that is 0 for ordinary.")
    return number != 0
