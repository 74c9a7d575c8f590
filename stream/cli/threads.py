"""Running several loops at once."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event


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
