"""Moves alerts from their topic to an outlet, at least once: read, deliver, and only then commit."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol

from stream.sinks.endpoint import Outage
from stream.sinks.selection import Published, Selection
from stream.sinks.subscription import Subscription
from stream.telemetry.totals import ForwarderTotals

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15.0  # seconds between tries
COMMIT_SECONDS = 1.0

log = logging.getLogger(__name__)


class Outlet(Protocol):
    """What a forwarder delivers to."""

    hold: float  # seconds after a flush for which its alerts could still be lost, and so are not yet committed

    def recall(self, published: Published) -> None:
        """An alert from before the subscriber's position."""

    def take(self, published: Published) -> None:
        """A new alert, for the next flush."""

    def flush(self) -> None:
        """Make at most one delivery, or raise `Outage`. It is called several times a second."""

    def undelivered(self) -> Sequence[Published]:
        """The alerts that further flushes will deliver, in the order taken."""


@dataclass
class Forwarder:
    subscription: Subscription
    selection: Selection
    outlet: Outlet
    totals: ForwarderTotals
    taken: int = 0
    uncommitted: deque[tuple[float, dict[int, int]]] = field(default_factory=deque)  # positions, by when they are safe

    def run(self, stop: Event, *, exit_at_end: bool) -> None:
        while not stop.is_set():
            if not self.outlet.undelivered() or not self.subscription.caught_up:
                self._read()
            self.totals.connected = self.subscription.connected
            # Until then, an incident that looks open may have its ending still to be read.
            if self.subscription.caught_up and self._deliver(stop):
                if exit_at_end and not self.outlet.undelivered():
                    self.subscription.commit(self.subscription.reached)
                    return
                self._commit_what_is_safe()

    def _read(self) -> None:
        for batch, deliver_from in self.subscription.read():
            for published in self.selection.of(batch):
                is_new = published.offset >= deliver_from
                (self.outlet.take if is_new else self.outlet.recall)(published)
                self.taken += is_new

    def _deliver(self, stop: Event) -> bool:
        """For about a second, so that the position keeps up with a backlog. False if it was stopped in an outage."""
        deadline = time.monotonic() + COMMIT_SECONDS
        if not self._flush(stop):
            return False
        while self.outlet.undelivered() and time.monotonic() < deadline and not stop.is_set():
            if not self._flush(stop):
                break
        return True

    def _flush(self, stop: Event) -> bool:
        """False if it was stopped first."""
        pause, totals = FIRST_PAUSE, self.totals
        while True:
            try:
                self.outlet.flush()
                break
            except Outage as outage:
                log.warning("%s. Trying again in %g s.", outage, pause)
            totals.failures, totals.blocked = totals.failures + 1, True
            if stop.wait(pause):
                return False
            pause = min(2 * pause, LONGEST_PAUSE)
        if totals.blocked:
            log.info("Alerts are delivered again.")
        totals.forwarded, totals.blocked = self.taken - len(self.outlet.undelivered()), False
        return True

    def _commit_what_is_safe(self) -> None:
        now, safe = time.monotonic(), None
        first_undelivered = {each.partition: each.offset for each in reversed(self.outlet.undelivered())}
        reached = self.subscription.reached | first_undelivered
        if reached != (self.uncommitted[-1][1] if self.uncommitted else self.subscription.committed):
            self.uncommitted.append((now + self.outlet.hold, reached))
        while self.uncommitted and self.uncommitted[0][0] <= now:
            _, safe = self.uncommitted.popleft()
        if safe:
            self.subscription.commit(safe)
