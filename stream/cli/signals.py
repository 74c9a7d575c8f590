"""Stopping cleanly."""

import signal
from threading import Event


def stop_on_signals() -> Event:
    """Set by SIGTERM or SIGINT. A handler that raised would lose the batch that the client was collecting.

    A second signal ends the process at once.
    """
    stop = Event()

    def request_stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, request_stop)
    return stop
