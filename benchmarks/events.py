"""What windows, registry formats, bad records and long files cost. Each ratio is taken side by side, in CPU time."""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click
import msgspec
import numpy as np
import pyarrow.csv
import pyarrow.parquet
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.json_format import MessageToDict

from benchmarks.harness import ISOWATCH, cost_of, traffic
from benchmarks.rivals import FIELDS
from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.formats.files import read_records
from stream.formats.records import Records
from stream.formats.registry import Translator
from stream.pipeline.pipeline import Pipeline
from tests.support.agents import WRITERS, written
from tests.support.agents import rounds as agent_rounds
from tests.support.registry import message_classes, running_registry

BATCH = 8192
KEYED = Settings(key="host")
CONTEXT = SerializationContext("events", MessageField.VALUE)

Contender = Callable[[], float]


def rate(
    values: Sequence[bytes], settings: Settings = KEYED, translate: Callable[[Records], Records] | None = None
) -> float:
    """Records for each CPU second, from bytes to alerts."""
    pipeline, began = Pipeline.new(settings, Origin("events", "benchmark")), time.process_time()
    for start in range(0, len(values), BATCH):
        records = Records.from_file(values[start : start + BATCH], start)
        pipeline.process(translate(records) if translate else records)
    seconds = time.process_time() - began
    assert pipeline.events >= 0.98 * len(values)
    return max(len(values), pipeline.events) / seconds


def compare(what: str, ours: Contender, against: str, theirs: Contender, rounds: int) -> None:
    """The two take turns, and each one's best round counts, which leaves out compiling."""
    one, other = map(max, zip(*((ours(), theirs()) for _ in range(rounds)), strict=True))
    print(f"| {what} | {one:,.0f} | {against} | {other:,.0f} | {one / other:.2f} |", flush=True)


def windows(rounds: int) -> None:
    keys = 100_000
    values = list(chain.from_iterable(traffic(30 * keys, keys)))
    # Just under 10 events a key. The traffic starts on a multiple of this, so that every window is whole and scored.
    windowed = Settings(key="host", window=9600.0)
    compare("Windows, 100,000 keys", partial(rate, values, windowed), "Per event", partial(rate, values), rounds)


def bad_records(rounds: int) -> None:
    clean = list(chain.from_iterable(traffic(300_000)))
    damages: dict[str, Callable[[bytes], bytes]] = {
        "1% cut short": lambda value: value[:-20],
        "1% with a wrong type": lambda value: json.dumps(json.loads(value) | {FIELDS[-1]: "n/a"}).encode(),
    }
    for name, damage in damages.items():
        values = [damage(value) if i % 100 == 99 else value for i, value in enumerate(clean)]
        compare(name, partial(rate, values), "Clean", partial(rate, clean), rounds)


def formats(rounds: int) -> None:
    events = list(map(json.loads, chain.from_iterable(traffic(50_000))))
    types = {"timestamp": "string", "host": "string"} | dict.fromkeys(FIELDS, "double")
    schema = {"type": "record", "name": "Event", "fields": [{"name": n, "type": kind} for n, kind in types.items()]}
    members = " ".join(f"{kind} {name} = {i};" for i, (name, kind) in enumerate(types.items(), 1))
    message = message_classes(event=f"message Event {{ {members} }}")["Event"]
    with running_registry() as registry:
        avro = list(map(registry.serializer(AvroSerializer, json.dumps(schema)), events))
        protobuf = list(map(registry.serializer(ProtobufSerializer, message), (message(**event) for event in events)))
        read_avro = AvroDeserializer(SchemaRegistryClient({"url": registry.url}))
        read_protobuf = ProtobufDeserializer(message)
        as_dict = partial(MessageToDict, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
        stock: list[tuple[str, list[bytes], Callable[[Any], Any]]] = [
            ("Avro", avro, lambda value: read_avro(value, CONTEXT)),
            ("Protobuf", protobuf, lambda value: as_dict(read_protobuf(value, CONTEXT))),
        ]
        for name, values, read in stock:
            ours = partial(rate, values, KEYED, Translator({"url": registry.url}))
            compare(name, ours, "Stock deserializer", partial(rate, values, KEYED, partial(_through, read)), rounds)


def agents(rounds: int) -> None:
    """Counted in readings, against the same ones as plain events of one field."""
    points = list(agent_rounds(np.random.default_rng(0), minutes=500, hosts=50))
    plain = [
        msgspec.json.encode({"timestamp": p.time, "host": f"{p.host} {p.plugin} {p.device}", "value": p.value})
        for p in chain.from_iterable(points)
    ]
    for write in WRITERS:
        ours = partial(rate, written(write, points))
        compare(f"Readings as {write.__name__}", ours, "As plain JSON", partial(rate, plain), rounds)


def files(rounds: int) -> None:
    def file_rate(path: Path) -> float:
        pipeline, began = Pipeline.new(KEYED, Origin("events", "benchmark")), time.process_time()
        for records in read_records(str(path), exact=["host"]):
            pipeline.process(records)
        return pipeline.events / (time.process_time() - began)

    with tempfile.TemporaryDirectory() as folder:
        lines = Path(folder, "events.jsonl")
        lines.write_bytes(b"\n".join(chain.from_iterable(traffic(300_000))))
        table = pyarrow.Table.from_pylist(list(map(json.loads, lines.read_bytes().splitlines())))
        for name, write in (("CSV", pyarrow.csv.write_csv), ("Parquet", pyarrow.parquet.write_table)):
            write(table, path := Path(folder, name))
            compare(f"A {name} file", partial(file_rate, path), "JSON Lines", partial(file_rate, lines), rounds)


def _through(read: Callable[[Any], Any], records: Records) -> Records:
    return replace(records, values=list(map(msgspec.json.encode, map(read, records.values))))


def memory() -> None:
    print("\n| Peak MB of `replay` | 300,000 rows | 3,000,000 rows |\n|---|--:|--:|")
    header = ",".join(("timestamp", "host", *FIELDS)).encode()
    peaks: dict[str, list[str]] = {"Per event": [], "Windows": []}
    with tempfile.TemporaryDirectory() as folder:
        path, alerts = Path(folder, "events.csv"), Path(folder, "alerts.jsonl")
        for rows in (300_000, 3_000_000):
            with path.open("wb") as file:
                file.write(header + b"\n")
                for values in traffic(rows):
                    cells = (msgspec.json.encode(list(msgspec.json.decode(value).values())) for value in values)
                    file.writelines(row[1:-1] + b"\n" for row in cells)
            for found, flags in zip(peaks.values(), ([], ["--window", "1m"]), strict=True):
                command = ISOWATCH, "replay", path, "--key", "host", "--alerts", alerts, *flags
                if not found:
                    cost_of(*command)  # compiling takes memory of its own
                found.append(f"{cost_of(*command).peak_megabytes:.0f}")
    for name, found in peaks.items():
        print(f"| {name} | {' | '.join(found)} |")


SPEEDS = {"windows": windows, "bad": bad_records, "formats": formats, "agents": agents, "files": files}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["memory", *SPEEDS]))
@click.option("--rounds", default=3, show_default=True)
def main(parts: tuple[str, ...], rounds: int) -> None:
    if "memory" in parts or not parts:
        memory()
    if chosen := [measure for name, measure in SPEEDS.items() if name in parts or not parts]:
        print("\n| Case | Records per CPU second | Against | Records per CPU second | Ratio |\n|---|--:|---|--:|--:|")
        for measure in chosen:
            measure(rounds)


if __name__ == "__main__":
    main()
