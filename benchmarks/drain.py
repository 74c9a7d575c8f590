"""Drains the same events from real Kafka with isowatch and with its rivals."""

import re
import sys
import uuid
from collections.abc import Callable
from functools import partial

import click

from benchmarks import rivals
from benchmarks.harness import ISOWATCH, Cost, cost_of, fill, traffic
from deploy.kafka import local

FEW = 1000  # events in the topic that measures the cost of starting


def isowatch(flags: list[str], brokers: str, topic: str, events: int) -> Cost:
    drain = ["--from", "beginning", "--exit-at-end", "--listen", "127.0.0.1:0", "--group", uuid.uuid4().hex]
    cost = cost_of(ISOWATCH, "run", "--brokers", brokers, "--topic", topic, *drain, *flags)
    if f" {events:,} in " not in cost.output:
        sys.exit(f"isowatch did not read every event:\n{cost.output}")
    return cost


def rival(name: str, brokers: str, topic: str, events: int) -> Cost:
    return cost_of(sys.executable, rivals.__file__, name, brokers, topic, events)


CONTENDERS: dict[str, Callable[[str, str, int], Cost]] = {
    "isowatch, no key": partial(isowatch, []),
    "isowatch, 1,000 keys": partial(isowatch, ["--key", "host"]),
    "river loop": partial(rival, "river_loop"),
    "orjson and coniferest": partial(rival, "assembled"),
    "consume and decode": partial(rival, "floor"),
}


@click.command(help=__doc__)
@click.option("--events", default=1_000_000, show_default=True)
@click.option("--rounds", default=3, show_default=True, help="Contenders take turns, and each one's best round counts.")
def main(events: int, rounds: int) -> None:
    port = local.free_port()
    brokers = f"127.0.0.1:{port}"
    full: dict[str, list[Cost]] = {name: [] for name in CONTENDERS}
    start: dict[str, list[float]] = {name: [] for name in CONTENDERS}
    with local.running(port):
        fill(brokers, "few", traffic(FEW))
        fill(brokers, "many", traffic(events))
        isowatch([], brokers, "few", FEW)  # compiles the kernels
        for turn in range(rounds):
            for name, drain in CONTENDERS.items():
                if name != "river loop" or turn == 0:  # it takes as long as all the other rounds together
                    start[name].append(drain(brokers, "few", FEW).cpu_seconds)
                    full[name].append(drain(brokers, "many", events))

    best = {name: min(costs, key=lambda cost: cost.cpu_seconds) for name, costs in full.items()}
    whole = {name: events / cost.cpu_seconds for name, cost in best.items()}
    running = {name: (events - FEW) / (cost.cpu_seconds - min(start[name])) for name, cost in best.items()}
    print("| Contender | Events per CPU second | Without start-up | Peak MB | Incidents |\n|---|--:|--:|--:|--:|")
    for name, cost in best.items():
        incidents = "".join(re.findall(r"Incidents: ([\d,]+)", cost.output))
        print(f"| {name} | {whole[name]:,.0f} | {running[name]:,.0f} | {cost.peak_megabytes:.0f} | {incidents} |")
    ours, theirs = list(CONTENDERS)[:2], list(CONTENDERS)[2:]
    print(f"\n| Times as fast (without start-up) | {' | '.join(theirs)} |\n|---|--:|--:|--:|")
    for name in ours:
        ratios = (f"{whole[name] / whole[other]:.2f} ({running[name] / running[other]:.2f})" for other in theirs)
        print(f"| {name} | {' | '.join(ratios)} |")


if __name__ == "__main__":
    main()
