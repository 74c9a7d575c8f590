"""The workers of one group, and what can be done to them."""

import signal
import subprocess
import sys
from itertools import count

from tests.support.commands import ANY_PORT, COMMAND
from tests.support.kafka import QUICK

BROKEN = [sys.executable, "-m", "tests.chaos.broken"]


class WorkerPool:
    def __init__(self, arguments, logs, name, *, broken):
        self.command = [*(BROKEN if broken else [COMMAND]), *map(str, (*arguments, *ANY_PORT, *QUICK))]
        self.log_names = (logs / f"{name}-{number}.log" for number in count())
        self.workers = {}  # each with its log

    def join(self):
        with (log := next(self.log_names)).open("wb") as output:
            self.workers[subprocess.Popen(self.command, stdout=output, stderr=output)] = log

    def pick(self, chance):
        """One that is at work, if any is."""
        working = [worker for worker, log in self.workers.items() if b"alerting from" in log.read_bytes()]
        return (among := working or list(self.workers))[int(chance * len(among))]

    def kill(self, worker):
        worker.kill()
        worker.wait()
        del self.workers[worker]

    def leave(self, worker):
        worker.terminate()
        status, log = worker.wait(120), self.workers.pop(worker)
        too_young = status == -signal.SIGTERM and not log.read_bytes()  # to have set its signal handlers
        assert status == 0 or too_young, f"a worker left with {status}: see {log}"

    def check(self):
        for worker, log in self.workers.items():
            assert worker.poll() is None, f"a worker gave up:\n{log.read_text()[-2000:]}"

    def close(self):
        for worker in list(self.workers):
            self.kill(worker)
