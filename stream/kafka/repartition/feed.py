"""The internal topic, as the worker sees it."""

import time
from bisect import bisect_left
from dataclasses import replace
from itertools import compress

import numpy as np

from stream.alerts.message import Source
from stream.formats.records import Records
from stream.kafka import offsets
from stream.kafka.batches import Batch
from stream.kafka.feed import Feed
from stream.kafka.repartition import envelope

CURRENT_SECONDS = 5.0  # that the router may be behind, before a quiet partition says nothing about the input


class RoutedFeed(Feed):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.topic = self.job.repartition_topic
        self._routed = offsets.GroupOffsets(self.cluster, self.job.router_group, settled=False)
        self._goal: dict[int, int] = {}  # the input's ends when the router last reached its goal
        self._goal_set = -CURRENT_SECONDS
        self._final_offsets: dict[int, int] | None = None

    def records(self, batch: Batch) -> Records:
        origins = list(map(envelope.origin, batch.messages))
        seconds = np.array([each.timestamp / 1000 if each.timestamp >= 0 else np.nan for each in origins if each])
        records = Batch(batch.partition, list(compress(batch.messages, origins)), batch.next_offset).records
        return self.translate(replace(records, timestamps=lambda: seconds))

    def source(self, batch: Batch, offset: int) -> Source:
        place = bisect_left(batch.messages, offset, key=lambda message: message.offset())
        if place < len(batch.messages) and (origin := envelope.origin(batch.messages[place])):
            return Source(self.job.topic, origin.partition, origin.offset)
        return super().source(batch, offset)  # it was no record but a tick

    def end_of_history(self, batch: Batch) -> int | None:
        return next((message.offset() + 1 for message in batch.messages if not envelope.origin(message)), None)

    def end_offsets(self, partitions: list[int]) -> dict[int, int]:
        ends, now = super().end_offsets(partitions), time.monotonic()
        current = now - self._goal_set < CURRENT_SECONDS
        if self._routed.reached(self.job.topic, self._goal):
            self._goal, self._goal_set = offsets.ends(self.admin, self.job.topic, range(self.check())), now
        return ends if current else {}

    def final_offsets(self) -> dict[int, int] | None:
        if not self._final_offsets and self._routed.reached(self.job.topic, self._first_ends):
            self._final_offsets = offsets.ends(self.admin, self.topic, range(len(self.metadata.routed_starts)))
        return self._final_offsets
