"""Moves alerts from their topic to an outlet, at least once: read, deliver, and only then commit."""

import logging
import time
from collections import deque
from dataclasses import dataclass, field
from threading import Event

from stream.sinks.endpoint import Outage
from stream.sinks.outlet import Outlet
from stream.sinks.selection import Selection
from stream.sinks.subscription import Subscription

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15.0  # seconds between tries

log = logging.getLogger(__name__)


@dataclass
class Tally:
    forwarded: int = 0
    failures: int = 0
    blocked: bool = False
    connected: bool = True  # to Kafka


@dataclass
class Forwarder:
    subscription: Subscription
    selection: Selection
    outlet: Outlet
    tally: Tally
    taken: int = 0
    uncommitted: deque[tuple[float, dict[int, int]]] = field(default_factory=deque)  # positions, by when they are safe

    def run(self, stop: Event, *, exit_at_end: bool) -> None:
        while not stop.is_set():
            self._read()
            self.tally.connected = self.subscription.connected
            # Until then, an incident that looks open may have its ending still to be read.
            if self.subscription.caught_up and self._deliver(stop):
                if exit_at_end:
                    self.subscription.commit(self.subscription.reached)
                    return
                self._commit_what_is_safe()

    def _read(self) -> None:
        for batch, news_from in self.subscription.read():
            for published in self.selection.of(batch):
                is_news = published.offset >= news_from
                (self.outlet.take if is_news else self.outlet.recall)(published)
                self.taken += is_news

    def _deliver(self, stop: Event) -> bool:
        """False if it was stopped first."""
        pause = FIRST_PAUSE
        while True:
            try:
                self.outlet.flush()
                break
            except Outage as outage:
                log.warning("%s. Trying again in %g s.", outage, pause)
            self.tally.failures, self.tally.blocked = self.tally.failures + 1, True
            if stop.wait(pause):
                return False
            pause = min(2 * pause, LONGEST_PAUSE)
        if self.tally.blocked:
            log.info("Alerts are delivered again.")
        self.tally.forwarded, self.tally.blocked = self.taken, False
        return True

    def _commit_what_is_safe(self) -> None:
        now, reached, safe = time.monotonic(), self.subscription.reached, None
        if reached != (self.uncommitted[-1][1] if self.uncommitted else self.subscription.committed):
            self.uncommitted.append((now + self.outlet.hold, reached))
        while self.uncommitted and self.uncommitted[0][0] <= now:
            _, safe = self.uncommitted.popleft()
        if safe:
            self.subscription.commit(safe)
