"""The keys and the time of each record, read as a pipeline would read them."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from stream.config.settings import MESSAGE_KEY, Settings
from stream.formats import times
from stream.formats.known import METRIC_FORMATS
from stream.formats.metrics import routed
from stream.formats.metrics.readings import CACHED_SERIES, read_within_limits
from stream.formats.records import Records
from stream.formats.registry import RegistryOutage
from stream.kafka.batches import Batch
from stream.kafka.feed import Translate
from stream.pipeline.decoder import Decoder
from stream.pipeline.decoding.series_rules import route_key
from stream.pipeline.fields.names import without_envelope
from stream.pipeline.schema import Schema

RECORD_BYTES, READING_BYTES = 600, 200  # of the objects around each


class Inspected(NamedTuple):
    message: Any
    key: str  # empty if it has none, or cannot be read
    time: float  # minus infinity if it has none
    readings: routed.Part | None = None  # if they have several keys,
    keys: tuple[str, ...] = ()  # which are these, in their order

    @property
    def nbytes(self) -> int:
        """In memory, roughly."""
        own = len(self.message) if self.message is not None else 0
        return RECORD_BYTES + len(self.key) + own + READING_BYTES * len(self.keys)


class Inspector:
    def __init__(self, settings: Settings, translate: Translate) -> None:
        settings = replace(settings, where="op != none")  # never applied; with it, updates and deletes have keys too
        self.settings, self.decoder, self.translate = settings, Decoder(Schema(), settings), translate
        self.format: str | None = settings.format if settings.format in METRIC_FORMATS else None  # if it is one
        self._route_key: Callable[[str], str] | None = None

    def inspect(self, batch: Batch) -> list[Inspected]:
        """A record on which decoding fails has no key and no time. Its pipeline will set it aside."""
        try:
            return self._inspect(batch)
        except RegistryOutage:
            raise
        except Exception:
            self.decoder = Decoder(self.decoder.schema, self.settings)
        if len(batch.messages) <= 1:
            return [Inspected(message, "", -np.inf) for message in batch.messages]
        halves = batch.split(batch.messages[len(batch.messages) // 2].offset())
        return [record for half in halves for record in self.inspect(half)]

    def _inspect(self, batch: Batch) -> list[Inspected]:
        records = self.translate(batch.records)
        if not self.format:
            keys, seconds = np.full(len(batch.messages), "", object), np.full(len(batch.messages), np.nan)
            for table in self.decoder.decode(records):
                keys[table.places] = table.keys or ""
                seconds[table.places] = records.timestamps()[table.places] if table.times is None else table.times
            if self.decoder.schema.format not in METRIC_FORMATS:
                seconds = np.where(np.isnan(seconds), -np.inf, seconds)
                return list(map(Inspected, batch.messages, keys.tolist(), seconds.tolist()))
            self.format = self.decoder.schema.format
        return list(self._of_readings(batch, records, self.format or ""))

    def _of_readings(self, batch: Batch, records: Records, form: str) -> Iterator[Inspected]:
        if not self._route_key:
            settings = without_envelope(self.settings, form)
            self._route_key = lru_cache(CACHED_SERIES)(partial(route_key, form=form, settings=settings))
        stamps = records.timestamps().tolist()
        for message, record, stamp in zip(batch.messages, records.values, stamps, strict=True):
            readings, fault = read_within_limits(METRIC_FORMATS[form].read, record) if record else ([], None)
            own = min((time for *_, time in readings if time == time), default=stamp if readings else math.nan)
            time = times.from_epoch(own) if own == own else -math.inf
            if self.settings.key == MESSAGE_KEY:
                yield Inspected(message, (message.key() or b"").decode(errors="backslashreplace"), time)
                continue
            keys = tuple([self._route_key(series) for series, _, _ in readings])
            if len(set(keys)) <= 1:
                yield Inspected(message, keys[0] if keys else "", time)
            else:
                part = routed.Part(
                    form, readings, routed.indexes_of(readings), fault, message.value() if fault else b""
                )
                yield Inspected(message, keys[0], time, part, keys)
