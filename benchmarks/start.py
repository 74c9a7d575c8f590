"""How long the shortest commands take, once the kernels are compiled."""

from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks.harness import ISOWATCH, Cost, cost_of, table
from benchmarks.lab import FEW, Lab, Stream

SHORT = Stream(5000, keys=10, faulty=1e-3)


def report(lab: Lab) -> None:
    commands: dict[str, Callable[[], Cost]] = {
        "`isowatch --help`": partial(cost_of, ISOWATCH, "--help"),
        "`replay` of 5,000 rows of CSV": partial(lab.replay, SHORT, kind="csv"),
        "`replay` of 5,000 rows of JSON Lines": partial(lab.replay, SHORT),
        "`send` of 1,000 events": lambda: lab.send(FEW)[1],
        "`run` on 1,000 events": partial(lab.run, lab.topic(FEW), FEW.events),
    }
    costs = {name: [command() for _ in range(lab.rounds)] for name, command in commands.items()}
    table(
        "Start",
        ("Command", "Seconds", "CPU seconds"),
        ((name, median(c.seconds for c in own), median(c.cpu_seconds for c in own)) for name, own in costs.items()),
        f"The median of {lab.rounds}.",
    )
