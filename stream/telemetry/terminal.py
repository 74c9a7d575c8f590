"""What people read: alerts on standard output; progress and summaries on standard error."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import msgspec
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from stream import secrets
from stream.alerts.message import Alert

if TYPE_CHECKING:
    from stream.telemetry.monitor import Monitor

STYLES = {"critical": "bold red", "warning": "bold yellow", "info": "cyan", "resolved": "green"}
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

out, err = Console(highlight=False, soft_wrap=True), Console(stderr=True, highlight=False, soft_wrap=True)


def plain(text: str, style: str = "") -> Text:
    """Users' text, which must not be able to move the cursor or forge a line."""
    return Text(CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text), style)


def say(text: str, style: str = "") -> None:
    err.print(plain(secrets.redacted(text), style))


def show(alert: Alert) -> None:
    """For people on a terminal, else as a line of JSON."""
    if not out.is_terminal:
        sys.stdout.buffer.write(msgspec.json.encode(alert) + b"\n")
        sys.stdout.flush()
        return
    label = alert.severity if alert.status == "firing" else "resolved"
    line = Text.assemble(
        plain(alert.time, "dim"), " ", (f"{label.upper():8}", STYLES[label]), " ", plain(alert.summary)
    )
    if alert.pages:
        line.append(f"  score {alert.score:g} over {alert.threshold:g}, offset {alert.source.offset}", "dim")
    out.print(line)


@contextmanager
def progress(task: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the fraction done."""
    with Progress(console=err, transient=True, disable=not err.is_terminal, redirect_stdout=out.is_terminal) as bar:
        handle = bar.add_task(task, total=None)
        yield lambda fraction: bar.update(handle, total=1, completed=fraction)


def summarise(monitor: "Monitor", open_windows: int | None = None) -> None:
    totals = monitor.totals
    seconds = time.monotonic() - totals.started
    rate = (totals.events + totals.history) / seconds
    history = f", after learning from {totals.history:,}" if totals.history else ""
    say(f"Events:    {totals.events:,} in {seconds:.1f} s ({rate:,.0f} a second){history}")
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in totals.rejects.most_common())
    tombstones = f"; tombstones skipped: {totals.tombstones:,}" if totals.tombstones else ""
    say(f"Rejects:   {reasons or 'none'}{tombstones}")
    if totals.filtered:
        say(f"Filtered:  {totals.filtered:,} did not meet the condition")
    if totals.strays:
        say(f"Strays:    {totals.strays:,} with a time far from the others, which was set aside", "yellow")
    if totals.windows or open_windows or totals.late:
        left_open = "" if open_windows is None else f", {open_windows:,} left open"
        windows = f"{totals.windows:,} closed{left_open}; late events: {totals.late:,}"
        say(f"Windows:   {windows}", "yellow" if totals.late else "")
    still_open = sum(state.open_incidents for state in monitor.partitions.values())
    details = f" ({still_open:,} still open)" if still_open else ""
    others = f"anomalous events: {totals.anomalous:,}; drift notices: {totals.drifts:,}"
    say(f"Incidents: {totals.incidents:,}{details}; {others}")
    if totals.events and not totals.scored:
        say(
            "Nothing was scored. Warm-up takes about 32 events or windows that hold a number or a category.",
            "bold yellow",
        )
