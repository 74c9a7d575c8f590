import base64
import json
import os

import numpy as np
import pytest

from stream.formats import connect
from stream.state import snapshot
from tests.formats.metrics.test_every_format import mutated
from tests.support.streams import START, replay

COLUMNS = {
    "amount": {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
    "rate": {"type": "struct", "name": "io.debezium.data.VariableScaleDecimal"},
    "due": {"type": "int32", "name": "io.debezium.time.Date"},
    "booked": {"type": "int64", "name": "io.debezium.time.MicroTimestamp"},
}
ROW = {"type": "struct", "fields": [{"field": name} | kind for name, kind in COLUMNS.items()]}
SCHEMA = {"type": "struct", "fields": [ROW | {"field": "before"}, ROW | {"field": "after"}]}


def unscaled(number):
    return base64.b64encode(int(number).to_bytes(8, signed=True)).decode()


def change(op, second, schema=SCHEMA, **row):
    sides = {"before": row if op in "ud" else None, "after": None if op == "d" else row}
    payload = sides | {"op": op, "source": {"table": "payments", "ts_ms": 1000 * (START + second)}, "ts_ms": 1}
    return json.dumps({"schema": schema, "payload": payload} if schema else payload).encode()


def test_logical_types_and_one_that_does_not_fit():
    row = {
        "amount": unscaled(-1250),
        "rate": {"scale": 3, "value": unscaled(5)},
        "due": 19_786,
        "booked": 10**6 * START,
    }
    plain = {"amount": -12.5, "rate": 0.005, "due": "2024-03-04", "booked": "2024-03-04T00:00:00"}
    assert connect.read(change("c", 0, **row), ()).event == plain | {"@timestamp": 1000 * START}
    assert connect.read(json.dumps({"schema": ROW, "payload": row | {"due": 2**40}}).encode(), ()).event == plain | {
        "due": None
    }


def payments(rng, ops, large=()):
    cents = rng.normal(5000, 300, len(ops)) * np.where(np.isin(np.arange(len(ops)), large), 100, 1)
    return [change(op, 60 * i, customer=f"c{i % 3}", amount=unscaled(cents[i])) for i, op in enumerate(ops)]


@pytest.mark.parametrize("key", ["customer", "after.customer", "payload.after.customer"])
def test_a_snapshot_teaches_and_only_inserts_page(rng, key):
    records = payments(rng, "r" * 1500 + "cudc" * 10, large=[1000, 1501, 1502, 1503])
    run = replay([*records, None], key=key, keep=("payload.source.table",))
    (page,) = run.pages
    assert (page.source.offset, page.key, page.fields[0].name, page.kept) == (
        1503,
        "c0",
        "amount",
        {"source.table": "payments"},
    )
    assert (run.total("events"), run.total("filtered"), run.total("tombstones")) == (1520, 20, 1)


def test_a_condition_on_op_chooses_for_itself(rng):
    assert replay(payments(rng, "cu" * 1000, large=[1800, 1901]), where="op = u").paged_at == [1901]


def test_decimals_without_their_schema_are_pointed_out(rng):
    records = [change("c", i, None, amount=base64.b64encode(rng.bytes(2)).decode()) for i in range(200)]
    assert "decimal.handling.mode" in replay(records).warnings


def test_half_a_surrogate_pair_does_not_spoil_the_state():
    run = replay([change("c", i, None, customer="\ud800" if i == 99 else "a") for i in range(100)], key="customer")
    assert snapshot.restore(snapshot.save(run.pipeline)).keys.names == [None, "a", "?"]


def test_no_bytes_crash_it(rng):
    for _ in range(int(os.environ.get("FUZZ_TRIALS", "3"))):
        row = {"rate": {"scale": 3, "value": unscaled(5)}, "due": 1, "booked": 1, "amount": unscaled(5)}
        good = [change("rcud"[i % 4], i, SCHEMA if i % 3 else None, **row) for i in range(400)]
        run = replay([good[0], *(mutated(record, rng) for record in good)], key="due", keep=("source",))
        assert run.total("events") + run.total("filtered") + run.total("tombstones") + len(run.rejects) == 401
        snapshot.restore(snapshot.save(run.pipeline))
