"""Loads partitions' state on another thread, so that the worker stays in its group and goes on with the others."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

from confluent_kafka import KafkaException

from stream.kafka import offsets
from stream.kafka.feed import Feed
from stream.kafka.resume import Start, resume
from stream.kafka.state.store import Store

NEWS_SECONDS = 30.0

log = logging.getLogger(__name__)


class Restorer:
    def __init__(self, feed: Feed, store: Store) -> None:
        self.feed, self.store, self.thread = feed, store, ThreadPoolExecutor(1)
        self.loading: dict[int, tuple[Future[dict[int, Start]], Event]] = {}

    def begin(self, partitions: list[int]) -> None:
        if partitions:
            cancelled = Event()
            future = self.thread.submit(self._load, partitions, cancelled)
            self.loading |= dict.fromkeys(partitions, (future, cancelled))

    def cancel(self, partitions: list[int]) -> None:
        for load in [self.loading.pop(partition) for partition in partitions if partition in self.loading]:
            if load not in self.loading.values():
                load[1].set()

    def finished(self) -> Iterator[tuple[int, Start]]:
        for partition, (future, _) in list(self.loading.items()):
            if future.done():
                del self.loading[partition]
                yield partition, future.result()[partition]

    def close(self) -> None:
        self.cancel(list(self.loading))
        self.thread.shutdown(wait=False, cancel_futures=True)

    def _load(self, partitions: list[int], cancelled: Event) -> dict[int, Start]:
        feed, told = self.feed, time.monotonic()
        while not cancelled.is_set():
            try:
                stored = self.store.load(partitions, cancelled)
                lows = offsets.beginnings(feed.admin, feed.topic, partitions)
                highs = offsets.ends(feed.admin, feed.topic, partitions)
                feed.check()  # before those offsets are taken to be the same log's
                return {p: resume(feed.job, feed.metadata, p, stored.pop(p), lows[p], highs[p]) for p in partitions}
            except KafkaException as error:
                feed.cluster.tolerate(error)
                if not cancelled.wait(0.2) and time.monotonic() - told > NEWS_SECONDS:
                    told = time.monotonic()
                    log.warning("Still restoring partitions %s: %s.", partitions, feed.cluster.explain(error))
        return {}
