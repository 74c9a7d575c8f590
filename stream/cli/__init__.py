"""The `isowatch` command."""

import sys

from stream.cli.commands import isowatch
from stream.errors import Failure


def main() -> None:
    try:
        isowatch()
    except Failure as failure:
        from stream.telemetry.terminal import say

        say(f"Error: {failure}", "red")
        sys.exit(failure.exit_status)
