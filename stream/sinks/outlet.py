"""What a forwarder delivers to."""

from typing import Protocol

from stream.sinks.selection import Published


class Outlet(Protocol):
    hold: float  # seconds after a flush for which its alerts could still be lost, and so are not yet committed

    def recall(self, published: Published) -> None:
        """An alert from before the subscriber's position, which is no news."""

    def take(self, published: Published) -> None:
        """A new alert, for the next flush."""

    def flush(self) -> None:
        """Deliver all that is due, or raise `Outage`. It is called several times a second."""
