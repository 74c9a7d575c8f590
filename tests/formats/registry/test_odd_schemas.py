"""Schemas and values that are valid, or that Java's serializers accept, and registries that differ from Confluent's."""

import json
from dataclasses import replace
from io import BytesIO

import fastavro
import pytest

from stream.formats.records import Records
from stream.formats.registry import RegistryOutage, Translator
from stream.formats.registry.client import MOST_FAILURES
from stream.formats.series import shown
from tests.support.registry import message_classes, running_registry
from tests.support.streams import START, new_pipeline, replay


@pytest.fixture
def registry():
    with running_registry() as running:
        yield running


def record(name="Reading", **types):
    return {"type": "record", "name": name, "fields": [{"name": field, "type": kind} for field, kind in types.items()]}


def framed(registry, schema, value, layout=None, references=()):
    """Avro bytes for a registered schema, written with `layout` if that leaves out what the writer would refuse."""
    listed = [{"name": name, "subject": name, "version": 1} for name in references]
    number = registry.register(f"s{len(registry.schemas)}", {"schema": json.dumps(schema), "references": listed})["id"]
    fastavro.schemaless_writer(payload := BytesIO(), layout or schema, value)
    return b"\0" + number.to_bytes(4) + payload.getvalue()


def events_of(registry, *values):
    records = Translator({"url": registry.url})(Records.from_file(values, 0))
    assert not records.faults
    return list(records.values)


def test_a_top_level_union_of_references(registry):
    level = {"type": "enum", "name": "Level", "symbols": ["low"]}
    paid = record("shop.Paid", at={"type": "int", "logicalType": "date"}, level=level, again=["null", "Level"])
    left = record("shop.Left", at="int")
    for schema in (paid, left):
        registry.register(schema["name"], {"schema": json.dumps(schema)})
    names, events = ["shop.Paid", "shop.Left"], [{"at": 1, "level": "low", "again": "low"}, {"at": 1}]
    values = [framed(registry, names, pair, [paid, left], names) for pair in zip(names, events, strict=True)]
    assert events_of(registry, *values) == [events[0] | {"at": "1970-01-02"}, {"at": 1}]


def test_a_mismatched_default_and_an_invalid_annotation_are_ignored(registry):
    schema = record(v=["double", "null"], price={"type": "string", "logicalType": "decimal", "scale": 2})
    schema["fields"][0]["default"] = "none"
    schema["fields"].append(
        {"name": "fee", "type": {"type": "bytes", "logicalType": "decimal", "precision": 1, "scale": 2}}
    )
    layout = record(v=["double", "null"], price="string", fee="bytes")
    value = framed(registry, schema, {"v": 1.5, "price": "2", "fee": b"\x7b"}, layout)
    assert events_of(registry, value) == [{"v": 1.5, "price": "2", "fee": 1.23}]


def test_one_odd_value_costs_only_its_field(registry):
    stamp = {"type": "long", "logicalType": "timestamp-millis"}
    schema = record(
        at=stamp, until=["null", stamp], id={"type": "string", "logicalType": "uuid"}, note="string", v="int"
    )
    layout = record(at="long", until=["null", "long"], id="string", note="bytes", v="int")
    value = framed(
        registry, schema, {"at": 1000 * START, "until": 2**63 - 1, "id": "", "note": b"\xff", "v": 3}, layout
    )
    assert events_of(registry, value) == [
        {"at": "2024-03-04T00:00:00Z", "until": None, "id": "", "note": "\ufffd", "v": 3}
    ]


def test_a_debezium_change_in_avro(registry):
    row = record("Row", amount={"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2})
    row["fields"].append({"name": "due", "type": {"type": "int", "connect.name": "io.debezium.time.Date"}})
    schema = record(
        "Envelope", before=["null", row], after=["null", "Row"], source=record("Source", ts_ms="long"), op="string"
    )
    change = {"before": None, "after": {"amount": b"\x7b", "due": 1}, "source": {"ts_ms": 1000 * START}, "op": "c"}
    run = replay(events_of(registry, framed(registry, schema, change)) * 40)
    assert (run.pipeline.schema.format, run.pipeline.now, run.pipeline.schema.columns) == (
        "debezium",
        START,
        ["amount"],
    )


def test_a_framed_message_key_is_decoded(registry):
    keys = [
        framed(registry, record(shop="string", till="int"), {"shop": "a", "till": 7}),
        framed(registry, "string", "b"),
        (65).to_bytes(8),  # Kafka's LongSerializer, which has no frame
    ]
    records = replace(Records.from_file([b'{"v": 1}'] * 3, 0), keys=lambda: keys)
    pipeline = new_pipeline(key="@key")
    pipeline.process(Translator({"url": registry.url}, keys=True)(records))
    assert list(map(shown, pipeline.keys.names[1:])) == ["a/7", "b", "\0" * 7 + "A"]


def test_a_large_schema_id_still_gets_the_hint():
    assert "--schema-registry" in replay([b"\0" + (100_001).to_bytes(4) + b"\2"]).warnings


def test_one_schema_on_which_the_registry_keeps_failing_holds_nothing_up(registry):
    records, translate = Records.from_file([framed(registry, "int", 1)], 0), Translator({"url": registry.url})
    registry.failures = [500] * (2 * MOST_FAILURES)
    for _ in range(MOST_FAILURES + 1):  # it fails on every request, so it is down
        with pytest.raises(RegistryOutage):
            translate(records)
    registry.failures = [500]
    assert translate(records).faults == {0: "unknown_schema"}


@pytest.mark.parametrize("failures", [[], [None, 500]], ids=["ignores the format", "fails on it"])
def test_a_registry_that_gives_protobuf_only_as_text(registry, failures):
    disk = "message Disk { double wait = 1; }"
    main = 'import "disk.proto"; import "google/protobuf/duration.proto";'
    main += "message Reading { Disk disk = 1; google.protobuf.Duration took = 2; }"
    registry.register("disk", {"schema": f'syntax = "proto3"; {disk}', "schemaType": "PROTOBUF"})
    reference = {"name": "disk.proto", "subject": "disk", "version": 1}
    entry = {"schema": f'syntax = "proto3"; {main}', "schemaType": "PROTOBUF", "references": [reference]}
    frame = b"\0" + registry.register("main", entry)["id"].to_bytes(4) + b"\0"
    registry.failures = failures
    payload = message_classes(disk=disk, main=main)["Reading"](disk={"wait": 0.5}, took={"seconds": 2})
    assert events_of(registry, frame + payload.SerializeToString()) == [{"disk": {"wait": 0.5}, "took": 2}]


def test_a_schema_in_another_context_is_asked_for_with_its_subject(registry):
    records = Records.from_file([framed(registry, record(v="int"), {"v": 1})], 0)
    registry.schemas[0]["only_for"] = "subject=orders-value"
    assert Translator({"url": registry.url})(records).faults
    assert Translator({"url": registry.url}, topic="orders")(records).values == [{"v": 1}]
