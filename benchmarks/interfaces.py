"""Every way in, on streams of every shape."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from benchmarks.harness import ISOWATCH, cost_of, table
from benchmarks.lab import KEYED, Lab, Stream
from stream.config.settings import Settings

EVENTS = 300_000


class Case(NamedTuple):
    name: str
    stream: Stream
    settings: Settings = KEYED
    partitions: int = 1


def report(lab: Lab) -> None:
    usual = Stream(lab.size(EVENTS))
    storm = replace(usual, faulty=0.1, calm=usual.events // 2)  # spikes from the start would be learned as normal
    cases = [
        Case("10 fields, 1,000 keys", usual),
        Case("No key", usual, Settings()),
        Case("100,000 keys", replace(usual, keys=100_000)),
        Case("1 field", replace(usual, fields=1)),
        Case("200 fields", Stream(usual.events // 6, fields=200)),
        Case("Windows of a minute", usual, Settings(key="host", window=60.0)),
        Case("64 partitions", usual, partitions=64),
        Case("Storm", storm),
        Case("Storm, no key", storm, Settings()),
    ]
    alerts_topic = f"{usual.name}.all-alerts"
    table(
        "Each interface: events per CPU second",
        ("Stream", "Events", "`send`", "`run`", "`replay`", "`Pipeline.process`", "Incidents in `run`"),
        (measure(lab, case, alerts_topic) for case in cases),
        "Each stream differs from the first as named. In a storm, one event in ten of the second half is a spike. "
        "The commands' figures include start-up. With 64 partitions, `replay` reads the topic.",
    )
    header = "Format", "`send`", "`replay`", "`replay --scores`"
    table(f"Each file format: events per CPU second, on {usual.events:,}", header, formats(lab, usual))

    cost = cost_of(ISOWATCH, "alerts", "--brokers", lab.brokers, "--topic", alerts_topic, "--exit-at-end")
    count = int(re.findall(r"Alerts read: ([\d,]+)", cost.output)[0].replace(",", ""))
    row = "`alerts`", count, cost.cpu_seconds, count / cost.cpu_seconds
    table("Reading the alerts of all those runs", ("Command", "Alerts", "CPU seconds", "Alerts per CPU second"), [row])


def measure(lab: Lab, case: Case, alerts_topic: str) -> tuple[object, ...]:
    name, stream, settings, partitions = case
    key = ["--key", settings.key] if settings.key else []
    flags = [*key, "--window", f"{settings.window:g}s"] if settings.window else key
    topic, sent = lab.send(stream, *key, "--partitions", partitions)
    ran = lab.run(topic, stream.events, *flags, "--alerts-topic", alerts_topic)
    if partitions == 1:
        replayed = lab.replay(stream, *flags)
    else:
        replayed = cost_of(ISOWATCH, "replay", "--brokers", lab.brokers, "--topic", topic, *flags)
    in_process = stream.events / lab.process(stream, settings)[1] if partitions == 1 else ""
    rates = (stream.events / cost.cpu_seconds for cost in (sent, ran, replayed))
    return name, stream.events, *rates, in_process, ran.incidents


def formats(lab: Lab, stream: Stream) -> Iterator[tuple[object, ...]]:
    for kind in ("jsonl", "csv", "csv.gz", "parquet"):
        costs = (
            lab.send(stream, "--key", "host", kind=kind)[1],
            lab.replay(stream, "--key", "host", kind=kind),
            lab.replay(stream, "--key", "host", "--scores", lab.folder / "scores.csv", kind=kind),
        )
        yield kind, *(stream.events / cost.cpu_seconds for cost in costs)
