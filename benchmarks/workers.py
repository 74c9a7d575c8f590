"""Running workers, watched through their metrics."""

import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import ISOWATCH


class Running:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process, self.log = process, log

    def said(self, pattern: str) -> list[str]:
        if self.process.poll():
            sys.exit(f"A worker failed:\n{self.log.read_text()[-2000:]}")
        return re.findall(pattern, self.log.read_text())

    def metrics(self, *names: str) -> list[float]:
        """Each summed over its labels."""
        until(lambda: self.said("http://"))
        with urllib.request.urlopen(self.said(r"http://[\d.:]+")[0] + "/metrics") as response:
            text = response.read().decode()
        return [sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", text, re.M))) for name in names]

    @property
    def events(self) -> float:
        return self.metrics("isowatch_events_total")[0]

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


@contextmanager
def worker(brokers: str, topic: str, *flags: str, command: Sequence[str] = (ISOWATCH,)) -> Iterator[Running]:
    """Killed at the end, unless it has been stopped."""
    where = ["--brokers", brokers, "--topic", topic, "--listen", "127.0.0.1:0"]
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen([*command, "run", *where, "--key", "host", *flags], stdout=log, stderr=log)
        try:
            yield Running(process, Path(log.name))
        finally:
            process.kill()
            process.wait()


def until(condition: Callable[[], object], pause: float = 0.02) -> float:
    """Returns the time at which it held."""
    while not condition():
        time.sleep(pause)
    return time.monotonic()
