"""Polls the log's ends on a thread of its own, so that the worker never waits for the answer."""

import logging
import time
from dataclasses import dataclass, field
from itertools import count
from threading import Event, Thread

from confluent_kafka import KafkaException

from stream.errors import Failure
from stream.kafka.feed import Feed

INTERVAL = 1.0  # seconds
OUTPUT_TURNS = 5  # intervals between looks at the output topics
LONGEST_GAP = 3.0  # seconds between answers, past which the time between them does not count as idle
OUTAGE_SECONDS = 8.0  # seconds without an answer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EndOffsets:
    time: float = -OUTAGE_SECONDS
    ends: dict[int, int] = field(default_factory=dict)


class EndOffsetPoller(Thread):
    def __init__(self, feed: Feed, stop: Event) -> None:
        super().__init__(daemon=True)
        self.feed, self.stop = feed, stop
        self.partitions: list[int] = []
        self.failure: Failure | None = None
        self.missing: str | None = None  # says which of the topics that the group writes is gone
        self._trouble: str | None = None
        self._latest = self._reported = EndOffsets(time.monotonic())

    @property
    def outage(self) -> str | None:
        return (
            None if time.monotonic() - self._latest.time < OUTAGE_SECONDS else self._trouble or "Kafka does not answer."
        )

    def run(self) -> None:
        for turn in count():
            if self.failure or self.stop.wait(INTERVAL):
                return
            try:
                self._latest = EndOffsets(time.monotonic(), self.feed.end_offsets(self.partitions))
                if self.missing or turn % OUTPUT_TURNS == 0:
                    self._check_outputs()
            except Failure as failure:
                self.failure = failure
            except KafkaException as error:
                self._latest, self.failure = EndOffsets(), self.feed.cluster.refusal(error.args[0])
                if not self._trouble:
                    self._trouble = f"Waiting for Kafka: {self.feed.cluster.explain(error)}."
                    log.warning("%s", self._trouble)
            else:
                if self._trouble:
                    log.info("Kafka is back.")
                self._trouble = None
            self.feed.admin.poll(0)  # drains the client's queue of errors

    def _check_outputs(self) -> None:
        """A deleted topic would otherwise show only at the next write to it."""
        gone = self.feed.missing_outputs()
        missing = f"The topic {gone[0]} does not exist. Create it again, or restart this worker." if gone else None
        if missing and missing != self.missing:
            log.error("%s", missing)
        self.missing = missing

    def idle(self) -> list[tuple[int, int, float]]:
        """Each partition that has not grown since the last call, its end, and for how many seconds that is certain."""
        if self.failure:
            raise self.failure
        before, now = self._reported, self._latest
        self._reported, seconds = now, now.time - before.time
        if not 0 < seconds < LONGEST_GAP:
            return []
        return [(partition, end, seconds) for partition, end in now.ends.items() if before.ends.get(partition) == end]
