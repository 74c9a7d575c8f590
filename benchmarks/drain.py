"""Drains the same events from real Kafka with isowatch and with its rivals."""

import sys
from collections import defaultdict
from functools import partial

from benchmarks import rivals
from benchmarks.harness import Cost, cost_of, table
from benchmarks.lab import FEW, Lab, Stream

EVENTS, YOUNG_EVENTS = 5_000_000, 1_000_000  # a young model retrains more often, and start-up weighs more
RIVER_PART = 5  # the river loop is slow, and reads only the first of so many parts
OURS = {"isowatch, no key": (), "isowatch, 1,000 keys": ("--key", "host")}
THEIRS = {"river loop": "river_loop", "orjson and coniferest": "assembled", "consume and decode": "floor"}


def report(lab: Lab) -> None:
    for events in (EVENTS, YOUNG_EVENTS):
        compare(lab, Stream(lab.size(events)))


def compare(lab: Lab, stream: Stream) -> None:
    def drain(name: str, topic: str, events: int) -> Cost:
        if name in OURS:
            return lab.run(topic, events, *OURS[name])
        return cost_of(sys.executable, rivals.__file__, THEIRS[name], lab.brokers, topic, events)

    events = dict.fromkeys((*OURS, *THEIRS), stream.events) | {"river loop": stream.events // RIVER_PART}
    rounds, full, start = lab.rounds, defaultdict(list), defaultdict(list)
    for turn in range(rounds):
        for name in events:
            if name != "river loop" or turn == 0:
                start[name].append(drain(name, lab.topic(FEW), FEW.events).cpu_seconds)
                full[name].append(drain(name, lab.topic(stream), events[name]))

    best = {name: min(costs, key=lambda cost: cost.cpu_seconds) for name, costs in full.items()}
    whole = {name: events[name] / cost.cpu_seconds for name, cost in best.items()}
    running = {name: (events[name] - FEW.events) / (best[name].cpu_seconds - min(start[name])) for name in best}
    table(
        f"Kafka to alerts, {stream.events:,} events of 10-field JSON",
        ("Contender", "Events", "Events per CPU second", "Without start-up", "Peak MB", "Incidents"),
        ((name, events[name], whole[name], running[name], c.peak_megabytes, c.incidents) for name, c in best.items()),
        f"Contenders take turns, and the best round of {rounds} counts. The river loop has one.",
    )

    def ratio(ours: str, theirs: str) -> str:
        return f"{whole[ours] / whole[theirs]:.2f} ({running[ours] / running[theirs]:.2f})"

    table("Times as fast (without start-up)", ("", *THEIRS), ((n, *map(partial(ratio, n), THEIRS)) for n in OURS))
