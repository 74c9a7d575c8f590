"""Bytes from confluent-kafka's own serializers."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer

from deploy.kafka.local import free_port
from stream.errors import BadSetting, Failure
from stream.formats.records import Records
from stream.formats.registry import RegistryOutage, Translator
from stream.kafka.cluster import Cluster
from stream.kafka.topics import Topics
from tests.support.commands import isowatch, json_lines
from tests.support.groups import nameless
from tests.support.kafka import produce
from tests.support.registry import message_classes, running_registry
from tests.support.streams import START, events, new_pipeline, replay


@pytest.fixture
def registry():
    with running_registry() as running:
        yield running


def record(name="Reading", **types):
    return json.dumps({"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in types.items()]})


def translated(registry, *values):
    return Translator({"url": registry.url})(Records.from_file(values, 0))


def as_events(records):
    assert not records.faults
    return [json.loads(value) if isinstance(value, bytes) else value for value in records.values]


def test_avro_with_logical_types_unions_and_references(registry):
    registry.register("disk", {"schema": record("Disk", wait="double")})
    price = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    text = record(at={"type": "long", "logicalType": "timestamp-millis"}, price=price, disk=["null", "Disk"], id="long")
    write = registry.serializer(AvroSerializer, Schema(text, "AVRO", [SchemaReference("Disk", "disk", 1)]))
    event = {
        "at": datetime.fromtimestamp(START, UTC),
        "price": Decimal("12.50"),
        "disk": {"wait": 0.5},
        "id": 2**62 + 1,
    }
    assert as_events(translated(registry, write(event))) == [event | {"at": "2024-03-04T00:00:00Z", "price": 12.5}]


def test_protobuf_with_imports_nesting_enums_and_zeros(registry):
    classes = message_classes(
        disk="package parts; message Disk { double wait = 1; }",
        main="""package fleet; import "disk.proto";
            import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
            enum State { OK = 0; DOWN = 1; }
            message First {}
            message Outer { message Reading {
                google.protobuf.Timestamp at = 1; double cpu = 2; uint64 id = 3; State state = 4; parts.Disk disk = 5;
                optional int32 fan = 6; google.protobuf.DoubleValue heat = 7; map<string, int32> ports = 8;
                repeated Reading earlier = 9;
            } }""",
    )
    reading = classes["fleet.Outer"].Reading
    full = reading(
        at={"seconds": START}, cpu=0.5, id=2**64 - 1, state=1, disk={"wait": 2}, fan=0, heat={}, ports={"a": 1}
    )
    write = registry.serializer(ProtobufSerializer, reading)
    blank = {"cpu": 0, "id": 0, "state": "OK", "ports": {}, "earlier": []}
    filled = {"at": START, "cpu": 0.5, "id": 2**64 - 1, "state": "DOWN", "disk": {"wait": 2}, "fan": 0, "heat": 0}
    assert as_events(translated(registry, write(full), write(reading(earlier=[{}])))) == [
        blank | filled | {"ports": {"a": 1}},
        blank | {"earlier": [blank]},
    ]


def test_json_schema_plain_json_and_tombstones_share_a_topic(registry):
    write = registry.serializer(JSONSerializer, json.dumps({"title": "Reading", "type": "object"}))
    values = translated(registry, write({"a": 1}), b'{"a":1}', None).values
    assert ([json.loads(value) for value in values[:2]], values[2]) == ([{"a": 1}] * 2, None)


def test_the_schema_may_be_named_in_a_header(registry):
    headers, options = [], {"schema.id.serializer": header_schema_id_serializer}
    value = registry.serializer(AvroSerializer, record(a="int"), headers=headers, conf=options)({"a": 0})
    records = replace(Records.from_file([value], 0), headers=lambda: [headers])
    assert as_events(Translator({"url": registry.url})(records)) == [{"a": 0}]


def test_a_field_that_a_new_version_adds_is_watched(registry, rng):
    old = registry.serializer(AvroSerializer, record(timestamp="long", cpu="int"))
    new = registry.serializer(AvroSerializer, record(fan="double", timestamp="long", cpu="double"))
    fan = rng.normal(900, 10, 3000) + 900 * (np.arange(3000) == 2800)
    plain = map(json.loads, events(cpu=rng.poisson(50, 3000), fan=fan))
    values = translated(registry, *((old if i < 1000 else new)(event) for i, event in enumerate(plain))).values
    assert (2800, "fan") in [(page.source.offset, page.fields[0].name) for page in replay(values).pages]
    assert len(registry.lookups) == 2


def test_an_unknown_id_is_a_dead_letter_and_costs_one_request(registry):
    good = registry.serializer(AvroSerializer, record(a="double"))({"a": 1.0})
    values = [b"\0\0\0\0\x63abc"] * 50 + [good[:-2], b"\0\0", good]
    outcome = new_pipeline().process(translated(registry, *values))
    assert [reject.reason for reject in outcome.rejects] == ["unknown_schema"] * 50 + ["not_as_schema"] * 2
    assert ([reject.value for reject in outcome.rejects], outcome.events) == (values[:-1], 1)
    assert len(registry.lookups) == 2


def test_no_bytes_crash_a_reader(registry, rng):
    reading = message_classes(main="message R { string s = 1; repeated double v = 2; R r = 3; }")["R"]
    written = [
        registry.serializer(AvroSerializer, record(s="string", v={"type": "array", "items": "double"}))(
            {"s": "x", "v": [1]}
        ),
        registry.serializer(ProtobufSerializer, reading)(reading(s="x", v=[1], r={"s": "y"})),
    ]
    values = [value[: rng.integers(5, len(value))] + rng.bytes(rng.integers(12)) for value in written * 2000]
    outcome = new_pipeline().process(translated(registry, *values))
    assert outcome.events + len(outcome.rejects) == len(values)
    assert all(reject.value == values[reject.offset] for reject in outcome.rejects)


def test_an_outage_loses_nothing_and_a_refusal_is_no_outage(registry):
    records = Records.from_file([registry.serializer(AvroSerializer, record(a="int"))({"a": 1})], 0)
    translate, registry.failures = Translator({"url": registry.url}), [503, 429, 401]
    for failing in (translate, translate, Translator({"url": f"http://127.0.0.1:{free_port()}"})):
        with pytest.raises(RegistryOutage):
            failing(records)
    for refused in (translate, Translator({"url": f"{registry.url}/wrong/path"})):
        with pytest.raises(Failure, match="Check --schema-registry") as raised:
            refused(records)
        assert raised.type is Failure
    assert as_events(translate(records)) == [{"a": 1}]


def test_a_bad_address_is_refused_without_its_password():
    with pytest.raises(BadSetting, match="http://") as raised:
        Translator({"url": "user:hunter2@127.0.0.1"})
    assert "hunter2" not in str(raised.value)


def test_without_a_registry_the_remedy_is_named(registry):
    assert "--schema-registry" in replay([registry.serializer(AvroSerializer, record(a="int"))({"a": 1})]).warnings


def test_every_format_raises_the_same_incidents_on_kafka(registry, brokers, topic, rng):
    hosts, cpu = np.arange(2400) % 4, rng.normal(40, 2, 2400)
    cpu[[1201, 2002]] = 400
    plain = events(host=[f"h{host}" for host in hosts], cpu=cpu, errors=rng.poisson(0.5, 2400))
    reading = message_classes(
        main="message R { int64 timestamp = 1; string host = 2; double cpu = 3; int32 errors = 4; }"
    )["R"]
    protobuf = registry.serializer(ProtobufSerializer, reading)
    writers = {
        "json": lambda event: json.dumps(event).encode(),
        "avro": registry.serializer(
            AvroSerializer, record(timestamp="long", host="string", cpu="double", errors="int")
        ),
        "protobuf": lambda event: protobuf(reading(**event)),
    }
    found = {}
    for name, write in writers.items():
        Topics(Cluster(brokers)).ensure(f"{topic}-{name}")
        produce(brokers, f"{topic}-{name}", map(write, map(json.loads, plain)))
        registry.failures = [503] * (name == "avro")
        source = "--brokers", brokers, "--topic", f"{topic}-{name}", "--schema-registry", registry.url
        alerts = json_lines(isowatch("replay", *source, "--key", "host").stdout)
        found[name] = nameless(alerts)
    assert found["json"] == found["avro"] == found["protobuf"]
    assert {1201, 2002} <= {alert["source"]["offset"] for alert in found["json"]}
    assert '# errors = "number"' in isowatch("init", *source).stdout
