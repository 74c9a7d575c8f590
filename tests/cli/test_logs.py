import json
import os
import subprocess
import sys

SCRIPT = r"""
import logging
from stream.telemetry.logs import start_logging
start_logging()
logging.warning("about %s", "a\x1b[2J\nkey")
"""


def test_logs_are_json_into_a_pipe():
    entry = json.loads(subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True).stderr)
    assert (entry["level"], entry["message"]) == ("WARNING", "about a\x1b[2J\nkey")


def test_logs_are_plain_on_a_terminal():
    screen, terminal = os.openpty()
    with open(screen, "rb") as shown, open(terminal, "wb"):
        subprocess.run([sys.executable, "-c", SCRIPT], stderr=terminal, check=True, env=os.environ | {"NO_COLOR": "1"})
        assert shown.readline().strip() == rb"about a\x1b[2J\nkey"
