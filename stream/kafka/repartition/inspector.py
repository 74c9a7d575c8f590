"""The key and the time of each record, read as a pipeline would read them."""

from typing import Any, NamedTuple

import numpy as np

from stream.config.settings import Settings
from stream.kafka.batches import Batch
from stream.kafka.feed import Translate
from stream.pipeline.decoder import Decoder
from stream.pipeline.schema import Schema


class Inspected(NamedTuple):
    message: Any
    key: str  # empty if it has none, or cannot be read
    time: float  # minus infinity if it has none


class Inspector:
    def __init__(self, settings: Settings, translate: Translate) -> None:
        self.decoder, self.translate = Decoder(Schema(), settings), translate

    def inspect(self, batch: Batch) -> list[Inspected]:
        records = self.translate(batch.records)
        keys, times = np.full(len(batch.messages), "", object), np.full(len(batch.messages), np.nan)
        for events in self.decoder.decode(records):
            keys[events.places] = events.keys or ""
            times[events.places] = records.timestamps()[events.places] if events.times is None else events.times
        return list(map(Inspected, batch.messages, keys.tolist(), np.where(np.isnan(times), -np.inf, times).tolist()))
