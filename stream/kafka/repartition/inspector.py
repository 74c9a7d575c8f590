"""The key and the time of each record, read as a pipeline would read them."""

from typing import Any, NamedTuple

import numpy as np

from stream.config.settings import Settings
from stream.formats.registry import RegistryOutage
from stream.kafka.batches import Batch
from stream.kafka.feed import Translate
from stream.pipeline.decoder import Decoder
from stream.pipeline.schema import Schema

RECORD_BYTES = 600  # of the objects around a record


class Inspected(NamedTuple):
    message: Any
    key: str  # empty if it has none, or cannot be read
    time: float  # minus infinity if it has none

    @property
    def nbytes(self) -> int:
        """In memory, roughly."""
        return RECORD_BYTES + len(self.key) + (len(self.message) if self.message is not None else 0)


class Inspector:
    def __init__(self, settings: Settings, translate: Translate) -> None:
        self.settings, self.decoder, self.translate = settings, Decoder(Schema(), settings), translate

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
        keys, times = np.full(len(batch.messages), "", object), np.full(len(batch.messages), np.nan)
        for events in self.decoder.decode(records):
            keys[events.places] = events.keys or ""
            times[events.places] = records.timestamps()[events.places] if events.times is None else events.times
        return list(map(Inspected, batch.messages, keys.tolist(), np.where(np.isnan(times), -np.inf, times).tolist()))
