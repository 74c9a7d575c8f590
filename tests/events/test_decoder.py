import json
import math
import uuid

import numpy as np
import pytest

from stream.config.settings import Settings
from stream.errors import BadSetting
from stream.formats.records import Records
from stream.pipeline.checks import check
from stream.pipeline.decoder import Decoder
from stream.pipeline.schema import SAMPLE, Schema
from tests.support.streams import START


def taught(make_event, **settings):
    decoder = Decoder(Schema(), Settings(**settings))
    list(decoder.decode(Records.from_file([json.dumps(make_event(i)).encode() for i in range(SAMPLE)], 0)))
    return decoder


def decoded(decoder, *records):
    (events,) = decoder.decode(Records.from_file(records, 0))
    return events


def test_roles(rng):
    schema = taught(
        lambda i: {
            "Time Stamp": f"2024-03-04T00:00:{i:02}Z",
            "amount": rng.normal(),
            "quoted": str(rng.normal()),
            "disk": {"wait": rng.random()},
            "country": "DE",
            "ok": True,
            "order_id": int(rng.integers(1e6)),
            "n": i,
            "request": str(uuid.UUID(bytes=rng.bytes(16))),
            "message": f"took the order of customer {i}",
            "tags": ["a"],
        }
    ).schema
    assert schema.time == "Time Stamp"
    assert {name: schema.fields[name].role for name in schema.columns} == {
        "amount": "number",
        "quoted": "number",
        "disk.wait": "number",
        "country": "category",
        "ok": "category",
    }


@pytest.mark.parametrize("bad", ["NaN", "-Infinity", "1e999", "null", '"n/a"', '"inf"', "[1]", "{}", "true", "9" * 400])
def test_one_bad_field_is_a_missing_value(bad):
    events = decoded(taught(lambda i: {"a": 0.5, "b": 0.5}), f'{{"a": {bad}, "b": 2}}'.encode())
    assert not events.rejects
    assert math.isnan(events.numbers[0, 0])
    assert events.numbers[0, 1] == 2


def test_unreadable_records_are_rejected_by_reason_and_cost_only_themselves():
    records = b'{"a": 1}', b"hello", None, b"[1]", b'{"a": "\xff"}', b'{"a":' * 100_000, b"", b'{"a": 2}'
    events = decoded(taught(lambda i: {"a": 0.5}), *records)
    assert [(reject.offset, reject.reason) for reject in events.rejects] == [
        (1, "not_json"),
        (3, "not_an_object"),
        (4, "not_json"),
        (5, "too_deep"),
        (6, "not_json"),
    ]
    assert (events.tombstones, events.places.tolist(), events.numbers.tolist()) == (1, [0, 7], [[1], [2]])


@pytest.mark.parametrize(
    "spelled",
    ["2024-03-04T00:00:00Z", "2024-03-04T02:00:00+02:00", "2024-03-04 01:00:00", *(START * 1000**k for k in range(4))],
)
@pytest.mark.parametrize("usual", ["2024-01-01T00:00:00Z", "2024-01-01T00:00:00", START])
def test_times(spelled, usual):
    decoder = taught(lambda i: {"ts": usual, "a": 0.5}, timezone="Europe/Berlin")
    times = decoded(decoder, json.dumps({"ts": spelled}).encode(), b'{"ts": "soon"}', b"{}").times
    np.testing.assert_array_equal(times, [START, np.nan, np.nan])


def test_keys_stay_exact():
    records = [json.dumps({"k": key}).encode() for key in ("007", 7, 2**64 + 1, None, True)]
    assert decoded(taught(lambda i: {"k": "a"}, key="k"), *records).keys == ["007", "7", str(2**64 + 1), "", "true"]


def test_a_misspelled_key_is_refused():
    decoder = taught(lambda i: {"host": "a"}, key="hots")
    with pytest.raises(BadSetting, match=r"'hots'.*host"):
        check(decoder.schema, decoder.settings)
