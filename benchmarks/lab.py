"""What the sections share: one Kafka node, the same streams as files and topics, and isowatch's ways to read them."""

import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, json, parquet

from benchmarks.harness import ISOWATCH, Cost, cost_of, fill, traffic
from benchmarks.rivals import FIELDS
from deploy.kafka import local
from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.formats.files import read_events
from stream.formats.records import Records
from stream.pipeline.pipeline import Pipeline

KEYED = Settings(key="host")
QUICK = 20  # times fewer events


@dataclass(frozen=True)
class Stream:
    """The arguments of `traffic`."""

    events: int
    keys: int = 1000
    fields: int = len(FIELDS)
    faulty: float = 1e-4
    calm: int = 0
    period: float | None = None

    @property
    def name(self) -> str:
        return "-".join(map(str, vars(self).values()))

    def batches(self) -> Iterator[list[bytes]]:
        names = [*FIELDS, *(f"gauge_{j}" for j in range(len(FIELDS), self.fields))][: self.fields]
        return traffic(self.events, self.keys, names, self.faulty, calm=self.calm, period=self.period)


FEW = Stream(1000)  # so few that they measure the cost of starting


class Lab(ExitStack):
    """Each thing is made when first asked for, and lasts until the lab is closed."""

    def __init__(self, quick: bool) -> None:
        super().__init__()
        self.quick, self.rounds = quick, 1 if quick else 3
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._topics: set[str] = set()

    def size(self, full: int) -> int:
        return full // QUICK if self.quick else full

    def compile(self) -> None:
        """So that no measurement pays for compiling kernels, here or in another process."""
        for settings in (Settings(), KEYED, Settings(key="host", window=1.0)):
            self.process(Stream(10_000, keys=5, faulty=1e-3, period=600), settings)

    @cached_property
    def brokers(self) -> str:
        (node,) = self.enter_context(local.running(local.free_port()))
        fill(node.address, "first", FEW.batches())
        self.brokers = node.address
        self.run("first", FEW.events)  # a new node first has to create its own topics
        return node.address

    def file(self, stream: Stream, kind: str = "jsonl") -> Path:
        path = self.folder / f"{stream.name}.{kind}"
        if path.exists():
            return path
        if kind == "jsonl":
            with path.open("wb") as file:
                file.writelines(b"\n".join([*values, b""]) for values in stream.batches())
        else:
            with pa.output_stream(path) as sink:  # which compresses if the name says so
                (parquet.write_table if kind == "parquet" else csv.write_csv)(json.read_json(self.file(stream)), sink)
        return path

    def topic(self, stream: Stream) -> str:
        if stream.name not in self._topics:
            fill(self.brokers, stream.name, stream.batches())
            self._topics.add(stream.name)
        return stream.name

    def run(self, topic: str, events: int, *flags: str) -> Cost:
        """Drain a topic as a new group."""
        drain = "--from", "beginning", "--exit-at-end", "--listen", "127.0.0.1:0", "--group", uuid.uuid4().hex
        return _of_all(events, cost_of(ISOWATCH, "run", "--brokers", self.brokers, "--topic", topic, *drain, *flags))

    def replay(self, stream: Stream, *flags: object, kind: str = "jsonl") -> Cost:
        cost = cost_of(ISOWATCH, "replay", self.file(stream, kind), "--alerts", self.folder / "alerts.jsonl", *flags)
        return _of_all(stream.events, cost)

    def send(self, stream: Stream, *flags: object, kind: str = "jsonl") -> tuple[str, Cost]:
        """To a new topic, whose name is returned."""
        topic = uuid.uuid4().hex
        return topic, cost_of(
            ISOWATCH, "send", self.file(stream, kind), "--brokers", self.brokers, "--topic", topic, *flags
        )

    def process(self, stream: Stream, settings: Settings = KEYED) -> tuple[Pipeline, float]:
        """In this process. Returns the pipeline, and its CPU seconds from bytes to alerts."""
        pipeline, seconds = Pipeline.new(settings, Origin("events", "benchmark")), 0.0
        for values in read_events(str(self.file(stream))):
            began = time.process_time()
            pipeline.process(Records.from_file(values, pipeline.events))
            seconds += time.process_time() - began
        if pipeline.events != stream.events:
            sys.exit(f"The pipeline read {pipeline.events:,} events of {stream}.")
        return pipeline, seconds


def _of_all(events: int, cost: Cost) -> Cost:
    if f" {events:,} in " not in cost.output:
        sys.exit(f"isowatch did not read every event:\n{cost.output[-2000:]}")
    return cost
