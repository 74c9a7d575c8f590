"""Asks the cluster how things stand, on a thread of its own, so that the worker never waits for the answer."""

import logging
import time
from dataclasses import dataclass, field
from threading import Event, Thread

from confluent_kafka import KafkaException

from stream.errors import Failure
from stream.kafka.feed import Feed

INTERVAL = 1.0
UNBROKEN = 3.0  # seconds between answers, past which we cannot vouch for the time between them
CUT_OFF = 8.0  # seconds without an answer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EndOffsets:
    time: float = -CUT_OFF
    ends: dict[int, int] = field(default_factory=dict)


class EndOffsetPoller(Thread):
    def __init__(self, feed: Feed, stop: Event) -> None:
        super().__init__(daemon=True)
        self.feed, self.stop = feed, stop
        self.partitions: list[int] = []
        self.failure: Failure | None = None
        self._latest = self._reported = EndOffsets(time.monotonic())

    @property
    def connected(self) -> bool:
        return time.monotonic() - self._latest.time < CUT_OFF

    def run(self) -> None:
        troubled = False
        while not self.failure and not self.stop.wait(INTERVAL):
            try:
                self._latest = EndOffsets(time.monotonic(), self.feed.end_offsets(self.partitions))
            except Failure as failure:
                self.failure = failure
            except KafkaException as error:
                self._latest, self.failure = EndOffsets(), self.feed.cluster.refusal(error.args[0])
                if not troubled:
                    log.warning("Waiting for Kafka: %s.", self.feed.cluster.explain(error))
                troubled = True
            else:
                if troubled:
                    log.info("Kafka is back.")
                troubled = False
            self.feed.admin.poll(0)  # or its errors would pile up

    def idle(self) -> list[tuple[int, int, float]]:
        """Each partition that has not grown since the last call, its end, and for how many seconds that is certain."""
        if self.failure:
            raise self.failure
        before, now = self._reported, self._latest
        self._reported, seconds = now, now.time - before.time
        if not 0 < seconds < UNBROKEN:
            return []
        return [(partition, end, seconds) for partition, end in now.ends.items() if before.ends.get(partition) == end]
