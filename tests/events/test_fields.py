"""Fields as producers really send them."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from stream.config.settings import Settings
from stream.errors import BadSetting
from stream.formats import values
from stream.formats.records import Records
from stream.pipeline.checks import check
from stream.state import snapshot
from tests.support.streams import START, events, new_pipeline, replay


def spiked(rng, n=1500, at=1400):
    return rng.normal(10, 1, n) + 90 * (np.arange(n) == at)


def times_read(texts, **settings):
    run = replay([json.dumps({"Time Stamp": text, "v": 1.5}).encode() for text in texts], **settings)
    check(run.pipeline.schema, run.pipeline.settings)
    return np.concatenate([scored.times for scored in run.outcomes[0].scored])


@pytest.mark.parametrize(
    "form",
    [
        "%d.%m.%Y %H:%M",
        "%Y/%m/%d %H:%M:%S",
        "%m/%d/%Y %I:%M %p",
        "%d/%m/%y %H:%M",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %H:%M",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S %z",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y%m%d%H%M%S",
        "%Y-%b-%d %H:%M",
    ],
)
def test_other_spellings_of_dates(form):
    seconds = START + 20 * 86_400 + 25_200 * np.arange(100)
    np.testing.assert_array_equal(times_read([datetime.fromtimestamp(s, UTC).strftime(form) for s in seconds]), seconds)


def test_a_date_and_an_hour_in_two_fields():
    hours = {"1:30 AM": 0.5, "12:00 PM": 10, "23:15:00": 21.25}  # in UTC, as Berlin's clocks go forward
    records = [json.dumps({"Date": "31.03.2024", "Time": hour, "v": 1}).encode() for hour in hours]
    run = replay(records, timezone="Europe/Berlin")
    found = np.concatenate([scored.times for scored in run.outcomes[0].scored])
    assert ((found - START - 27 * 86_400) / 3600).tolist() == list(hours.values())


def test_a_date_that_reads_two_ways_needs_a_format():
    texts = ["04/03/2024", *(f"04/03/2024 00:{minute:02}" for minute in range(1, 60))]
    with pytest.raises(BadSetting, match="--time-format '%d/%m/%Y %H:%M' or --time-format '%m/%d/%Y %H:%M'"):
        times_read(texts)
    assert times_read(texts, time_format="%d/%m/%Y %H:%M").tolist() == list(range(START, START + 3600, 60))
    with pytest.raises(BadSetting, match="--time-format excel or --time-format epoch"):
        times_read([45355.5] * 40)
    assert times_read([45355.5], time_format="epoch").tolist() == [45355.5]
    assert times_read([45355.5], time_format="excel").tolist() == [START + 43_200]
    with pytest.raises(BadSetting, match="does not fit"):
        times_read(texts, time_format="%Y")


def test_a_key_of_several_fields_stays_exact(rng):
    run = replay(events(a=["x/y", "x"] * 750, b=["007", "y/007"] * 750, v=spiked(rng)), key="a,B")
    assert (len(run.pipeline.keys), run.pages[0].key) == (2, "x/y/007")


def test_the_message_key_can_be_the_key(rng):
    records = Records.from_file([b"junk", *events(v=spiked(rng, at=1401))], 0)
    pipeline = new_pipeline(key="@key")
    outcome = pipeline.process(replace(records, keys=lambda: [b"junk", *[None, b"h\xff"] * 750]))
    assert (outcome.alerts[0].key, len(pipeline.keys)) == ("h\\xff", 2)
    with pytest.raises(BadSetting, match="a file has none"):
        new_pipeline(key="@key").process(records)


def test_the_settings_override_a_role(rng):
    codes = rng.choice([5411, 5812, 7995], 100)
    roles = (("mcc", "category"), ("order id", "number"), ("v", "ignored"))
    schema = replay(events(mcc=codes, order_id=codes, v=codes), roles=roles).pipeline.schema
    assert [schema.fields[name].role for name in ("mcc", "order_id", "v")] == ["category", "number", "ignored"]


def test_a_field_that_starts_blank_is_still_a_number(rng):
    v = ["n/a", "", None, float("nan")] * 50 + spiked(rng).tolist()
    assert 1600 in replay([json.dumps({"v": x}).encode() for x in v]).paged_at


def test_a_filter_narrows_the_watch(rng):
    v = spiked(rng, 3000, 2800) + spiked(rng, 3000, 2901)
    run = replay(events(risk=["high", "low"] * 1500, v=v), where="risk = high and v > 0")
    assert (2800 in run.paged_at, run.total("filtered")) == (True, 1500)
    assert np.isnan(run.scores[1::2]).all()


def test_every_anomalous_event_is_flagged_with_its_id(rng):
    v = spiked(rng) + 90 * (np.arange(1500) == 1402)
    run = replay(events(v=v, id=[2**70 + i for i in range(1500)]), keep=("id",), flag=True)
    assert [flagged.source.offset for flagged in run.flagged] == np.flatnonzero(run.anomalous).tolist()
    assert [(f.kept["id"], f.fields[0].name) for f in run.flagged[-2:]] == [(str(2**70 + i), "v") for i in (1400, 1402)]
    assert len({flagged.id for flagged in run.flagged}) == len(run.flagged) > len(run.pages)


def test_an_ignored_field_cannot_spoil_an_alert(rng):
    records = events(v=spiked(rng), id=range(1500), tags=[[0]] * 1500)
    records[1400] = records[1400].replace(b"[0]", b"9" * 5000)
    assert 1400 in replay(records, keep=("id",)).paged_at


def test_new_settings_of_the_same_shape_keep_the_models(rng):
    records = events(v=spiked(rng), ref=spiked(rng, at=1200))
    pipeline = replay(records[:1100]).pipeline
    pipeline.adopt(Settings(keep=("ref",), budget=1e-7))
    (page,) = replay(records[1100:], pipeline=pipeline).pages
    assert (page.source.offset, list(page.kept), page.detector.settings) == (300, ["ref"], pipeline.settings.digest)
    with pytest.raises(ValueError, match="shape"):
        pipeline.adopt(Settings(key="ref"))


@pytest.mark.parametrize(
    ("records", "settings", "warning"),
    [
        (events(request_id=range(50)), {}, "No field can be scored"),
        ([b"hello"] * 200, {}, "No recent record could be read"),
        (events(v=[0.5] * 50) + events(v=["12 ms"] * 2000), {}, "No scored field has held a number"),
        (events(k=[None] * 50, v=[0.5] * 50), {"key": "k"}, "The key field 'k' has had no value"),
        (events(v=[0.5] * 1000), {"where": "rsik = high"}, "'rsik', but no event has such a field"),
        ([b'{"timestamp": "week %d, on the day", "v": 1}' % i for i in range(50)], {}, "No field gives the time"),
    ],
    ids=["identifiers", "unreadable", "changed type", "empty key", "misspelled", "unknown time"],
)
def test_watching_nothing_is_said_loudly(records, settings, warning):
    assert warning in replay(records, [50], **settings).warnings


def test_an_object_keyed_by_identifiers_does_not_crowd_out_later_fields(rng):
    v = spiked(rng, 3000, 2900).tolist()
    records = [
        json.dumps({"users": {f"u{i}": {"n": 1}}} | ({"v": v[i]} if i > 2200 else {})).encode() for i in range(3000)
    ]
    run = replay(records)
    assert 2900 in run.paged_at
    assert "members of users keep changing" in run.warnings


def test_a_record_past_a_limit_is_refused():
    large = b'{"v": 1, "text": "%s"}' % (b"x" * values.LARGEST_RECORD)
    wide = json.dumps(dict.fromkeys(map(str, range(values.MOST_FIELDS + 1)), 1)).encode()
    deep = b'{"v":' + b"[" * values.MOST_NESTED + b"]" * values.MOST_NESTED + b"}"
    run = replay([*events(v=[0.5] * 40, text=["a b c d"] * 40), large, wide, deep])
    assert [reject.reason for reject in run.rejects] == ["too_large", "too_many_fields", "too_deep"]
    assert len(run.pipeline.schema.fields) == 3


ODD = [None, True, -0.0, 1e308, -(2**70), 10**400, "", "\ud800", "007", "1e999", "0001-01-01", "9999-12-31T23:59-23:59"]
ODD += [
    [],
    [[2**80]],
    {},
    {"a": {"b": 1}},
    {"": None},
    {'"\0': 1},
    float("nan"),
    float("inf"),
    "x" * 999,
    2.4e11,
    -5e10,
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings",
    [
        {"key": "k,a.b", "keep": ("n",), "timezone": "Asia/Tokyo"},
        {"key": "k", "window": 60.0, "step": 20.0, "where": "c != z"},
        {"window": 5.0, "aggregates": ("s = std(n) where k > 0", "d = distinct(n)", "t = distinct(ts)", "r = s / d")},
    ],
    ids=["events", "windows", "aggregates"],
)
def test_no_bytes_crash_the_pipeline(seed, settings):
    rng, records = np.random.default_rng(seed), []
    for i in range(1500):
        event = {"ts": START + i, "k": i % 3, "n": rng.normal(), "c": "xy"[i % 2], "a": {"b": 1}}
        if rng.random() < 0.3:
            event[str(rng.choice([*event, "a.b", "new"]))] = ODD[rng.integers(len(ODD))]
        record = json.dumps(event).encode()
        if rng.random() < 0.2:
            cut = rng.integers(len(record))
            record = record[:cut] + rng.bytes(rng.integers(3)) + record[cut + rng.integers(3) :]
        records.append(record if rng.random() < 0.97 else rng.bytes(rng.integers(20)))
    whole = replay(records, flag=True, **settings)
    split = replay(
        records,
        np.sort(rng.integers(1500, size=9)),
        lambda p: snapshot.restore(snapshot.save(p)),
        flag=True,
        **settings,
    )
    assert whole.total("events") + len(whole.rejects) == len(records)
    assert (whole.alerts, whole.flagged, whole.rejects) == (split.alerts, split.flagged, split.rejects)
    np.testing.assert_array_equal(whole.scores, split.scores)
