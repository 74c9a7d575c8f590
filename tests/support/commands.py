"""The installed command, run as a user would."""

import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("isowatch"))
ANY_PORT = ("--listen", "127.0.0.1:0")


def isowatch(*arguments, status=0, **options):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=180, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_lines(path, records):
    path.write_bytes(b"\n".join(records) + b"\n")
    return path


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


class Background:
    def __init__(self, process, log):
        self.process, self.log = process, log

    def get(self, path):
        address = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", self.log.read_text()))[0]
        try:
            with urllib.request.urlopen(address + path, timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    @property
    def ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.get("/readyz")[0] == 200

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log.read_text()

    def failure(self):
        """What it said, once it has ended with an error."""
        assert self.process.wait(90) in (1, 2)
        assert "Traceback" not in self.log.read_text()
        return self.log.read_text()

    def metric(self, name):
        return sum(map(float, re.findall(rf"^{re.escape(name)}(?:{{.*}})? (\S+)$", self.get("/metrics")[1], re.M)))


@contextmanager
def background(log, *arguments, command=COMMAND, **options):
    with log.open("wb") as output:
        process = subprocess.Popen([command, *map(str, arguments)], stdout=output, stderr=output, **options)
    try:
        yield Background(process, log)
    finally:
        process.kill()
        process.wait()
