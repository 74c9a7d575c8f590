"""Logging to standard error. Every entry passes through the redaction of secrets, whichever library wrote it."""

import logging
import sys
import threading
import traceback

from pythonjsonlogger.json import JsonFormatter

from stream import secrets
from stream.telemetry import terminal

MOST_REMEMBERED = 10_000  # messages

log = logging.getLogger(__name__)


def start_logging() -> None:
    """Plain on a terminal, else a line of JSON for each entry. Libraries log only warnings and errors."""
    as_json = logging.StreamHandler()
    as_json.formatter = JsonFormatter(["levelname", "message"], rename_fields={"levelname": "level"}, timestamp="time")
    handler = _TerminalHandler() if terminal.err.is_terminal else as_json
    handler.addFilter(_redact)
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[handler])
    logging.getLogger("stream").setLevel(logging.INFO)
    logging.captureWarnings(True)
    sys.excepthook = lambda _kind, error, _trace: _print_traceback(error)
    threading.excepthook = lambda failed: _print_traceback(failed.exc_value)


class LogOnce:
    """Drops repeats, since every partition reports much the same."""

    def __init__(self) -> None:
        self.seen: set[int] = set()

    def __call__(self, level: int, message: str) -> None:
        if len(self.seen) >= MOST_REMEMBERED:
            self.seen.clear()
        if hash(message) not in self.seen:
            self.seen.add(hash(message))
            log.log(level, "%s", message)


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal.say(self.format(record), "yellow" if record.levelno >= logging.WARNING else "dim")


def _redact(record: logging.LogRecord) -> bool:
    """Folds the arguments and any traceback into the message, which is then the only text of the entry."""
    record.msg = secrets.redacted(logging.Formatter().format(record))
    record.args = record.exc_info = record.exc_text = record.stack_info = None
    return True


def _print_traceback(error: BaseException | None) -> None:
    sys.stderr.write(secrets.redacted("".join(traceback.format_exception(error))))
