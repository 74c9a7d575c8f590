"""Stopping one or several loops cleanly."""

import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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


def alongside(others: list[Callable[[], object]], main: Callable[[Event], None], stop: Event) -> None:
    """When one ends, `stop` is set for all, and its failure is raised."""
    with ThreadPoolExecutor(len(others)) as threads:
        tasks = [threads.submit(other) for other in others]
        for task in tasks:
            task.add_done_callback(lambda _: stop.set())
        try:
            main(stop)
        finally:
            stop.set()
    for task in tasks:
        task.result()
