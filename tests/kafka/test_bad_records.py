"""No record stops a worker or holds a partition."""

import json
import sys
import time

import pytest

from stream.kafka.batches import Batch
from stream.kafka.quarantine import Suspects
from tests.support.commands import background, eventually
from tests.support.groups import HOSTS, fleet, nameless, replayed
from tests.support.kafka import produce, read_all
from tests.support.streams import START
from tests.support.wire import Raw, produce_raw

ODD_VALUES = [
    *(None, True, "", "NaN", "1e999", "\x00", "\ud800", "x" * 70_000, "04/03/2027", "9999-12-31T23:59:59+14:00"),
    *(0, -1, 2**63, -(2**64), 10**400, 1e308, -1e308, 5e-324, float("nan"), float("inf"), START * 1000, START * 10**9),
    *([], {}, [[[]]], [1, "a"], {"": {"": 1}}, {"date": "04/03/2027"}, [{"cpu": 1}], {"host": ["h0"]}),
]
ODD_NAMES = [
    "cpu",
    "host",
    "timestamp",
    "",
    ".",
    "a.b",
    "cpu.x",
    "created_at",
    "after",
    "fields",
    "\ud800",
    "__class__",
]
ODD_BYTES = [None, b"", b"\xff\xfe", b"caf\xe9", bytes(5), b"\x00\x00\x00\x00\x01x", b"h0", b"k" * 20_000]
ODD_HEADERS = [b"", b"caf\xe9", b"\xff", b"a\x00b", b"isowatch.origin", b"__value_schema_id", b"__key_schema_id"]
ODD_TIMESTAMPS = [-1, -2, -(2**62), 0, 1, START * 1000]
# The command, with a pipeline that fails after it has taken in a marked record, or whose state then cannot be saved.
FRAGILE = """
from stream.cli import main
from stream.pipeline.pipeline import Pipeline
stream = Pipeline.stream
def fragile(self, records, flag=False):
    yield from stream(self, records, flag)
    if any(value.endswith(b"  ") for value in records.values):
        raise IndexError("a fault of ours")
    if any(value.endswith(b"\\t") for value in records.values):
        self.keys.names.append(object())
def no_tick(*_):
    raise ValueError("no tick")
Pipeline.stream, Pipeline.stream_tick = fragile, no_tick
main()
"""


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def mutated(rng, record):
    event, place = json.loads(record), int(rng.integers(len(record)))
    value = pick(
        rng,
        [
            *[json.dumps(event | {pick(rng, ODD_NAMES): pick(rng, ODD_VALUES)}).encode()] * 6,
            json.dumps({name: event[name] for name in event if rng.random() < 0.5}).encode(),
            json.dumps(pick(rng, ODD_VALUES)).encode(),
            record[:place] + rng.bytes(1) + record[place + 1 :],
            record[:place],
            pick(rng, [*ODD_BYTES, b"[" * 5000, b'{"a":' * 5000, record * 2, b"\xef\xbb\xbf" + record]),
            record,
        ],
    )
    headers = tuple((pick(rng, ODD_HEADERS), pick(rng, ODD_BYTES)) for _ in range(rng.integers(3)))
    return Raw(value, pick(rng, ODD_BYTES), headers, pick(rng, ODD_TIMESTAMPS))


def dead_letters(group):
    letters = (dict(message.headers()) for message in read_all(group.brokers, f"{group.name}.dead"))
    return [(int(letter["isowatch.offset"]), letter["isowatch.reason"].decode()) for letter in letters]


@pytest.mark.parametrize(
    "flags",
    [["--repartition", "never", "--keep", "after"], ["--repartition", "always", "--window", "1m", "--fields", "cpu"]],
    ids=["direct", "repartitioned"],
)
def test_a_spike_pages_after_mutated_records_keys_headers_and_timestamps(rng, group, flags):
    group.send(fleet(rng, 300))
    with group.worker(*flags, "--flagged-topic", f"{group.topic}.flagged") as worker:
        group.await_ready(worker)
        records = [
            each for record in fleet(rng, 100, first=300) for each in (Raw(record, b"k", (), 0), mutated(rng, record))
        ]
        produce_raw(group.brokers, group.topic, 0, records)
        group.send(fleet(rng, 300, spikes={690}, first=400))
        eventually(lambda: worker.ready and worker.metric("isowatch_events_total") > 700 * HOSTS)
        eventually(lambda: any(minute >= 690 and key == "h6" for minute, key in group.pages()))
        assert worker.metric("isowatch_pipeline_failures_total") == 0, worker.log.read_text()
        worker.stop()
    assert len(dead_letters(group)) > 100
    assert "Traceback" not in worker.log.read_text()


def test_a_record_on_which_the_pipeline_fails_is_set_aside_and_stays_so_in_a_replay(rng, group, tmp_path):
    records, marked = fleet(rng, 700, spikes={300, 400, 500, 600}), [400 * HOSTS + 4, 450 * HOSTS, 450 * HOSTS + 1]
    for offset in marked:
        records[offset] += b"  "
    group.send(records[: 550 * HOSTS])
    with background(tmp_path / "log", "-c", FRAGILE, *group.command(), command=sys.executable) as worker:
        group.await_done()
        assert worker.metric("isowatch_pipeline_failures_total") >= 1
        eventually(lambda: worker.ready)
    assert "IndexError: a fault of ours" in worker.log.read_text()
    group.send(records[550 * HOSTS :])
    assert "after learning from" in group.drain()  # a replay, by a pipeline that could read those records
    assert dead_letters(group) == [(offset, "processing_failed") for offset in marked]
    assert [minute for minute, _ in group.pages()] == [300, 500, 600]
    assert nameless(group.alerts()) == replayed([b"?" if i in marked else each for i, each in enumerate(records)])


@pytest.mark.parametrize("mark", [b"  ", b"\t"], ids=["in scoring", "in saving"])
def test_history_on_which_the_pipeline_fails_is_passed_over(rng, group, tmp_path, mark):
    records = fleet(rng, 500, spikes={450})
    records[30] += mark
    group.send(records[: 400 * HOSTS])
    with background(tmp_path / "log", "-c", FRAGILE, *group.command("--from", "now"), command=sys.executable) as worker:
        group.await_ready(worker)
        group.send(records[400 * HOSTS :])
        group.await_done()
        worker.stop()
    assert "setting aside 1 failing records from offset 30" in worker.log.read_text()
    assert group.pages() == [(450, "h6")]


def test_a_batch_that_fails_only_in_earnest_is_given_up_at_the_third_failure():
    class Message(int):
        offset = int.__int__

    suspects, batch = Suspects(), Batch(0, list(map(Message, range(90, 130))), 130)
    for _ in range(3):
        assert not suspects.abandoned
        suspects = suspects.after_failure(range(100, 120))
    assert suspects.among(batch, None, None) == [range(100, 120)]
    assert suspects.after_failure(range(120, 150)) == Suspects(range(120, 150), failures=1)
    assert (suspects.after_commit(119), suspects.after_commit(120)) == (suspects, Suspects())


def test_a_failing_record_in_every_batch_and_a_failing_tick_cost_no_other_record(rng, group, tmp_path):
    records, marked = fleet(rng, 370, spikes={365}), range(300 * HOSTS + 5, 370 * HOSTS, 10 * HOSTS)
    for offset in marked:
        records[offset] += b"  "
    group.send(records[: 300 * HOSTS])
    group.flags = ["--key", "host", "--from", "beginning", "--window", "1m", "--grace", "0s", "--least-silence", "1s"]
    with background(tmp_path / "log", "-c", FRAGILE, *group.command(), command=sys.executable) as worker:
        for start in range(300 * HOSTS, len(records), 10 * HOSTS):
            group.await_done()
            group.send(records[start : start + 10 * HOSTS])
        group.await_done()
        last = {"timestamp": START + 370 * 60 - 0.5, "cpu": 40}  # the window is about to close
        group.send([json.dumps(last | {"host": f"h{host}"}).encode() for host in range(HOSTS)])
        eventually(lambda: "no tick" in worker.log.read_text())
        group.await_ready(worker)
        time.sleep(2.5)  # in which the tick would be made again
        assert worker.metric("isowatch_pipeline_failures_total") == len(marked) + 1
    assert [offset for offset, _ in dead_letters(group)] == list(marked)
    assert [key for _, key in group.pages()] == ["h5"]


def test_a_storm_of_huge_keys_is_published_cut_to_size(rng, group):
    records, names = fleet(rng, 420), [letter * 250_000 for letter in "vwxyz"]
    last = json.loads(records[400 * HOSTS - 1])
    records[400 * HOSTS : 400 * HOSTS] = [json.dumps(last | {"host": name, "cpu": 5000}).encode() for name in names]
    group.send(records, key=lambda _: None)
    group.drain()
    storm = next(alert["storm"] for alert in group.alerts() if "storm" in alert)
    assert sorted(storm["worst"]) == [name[:1000] for name in names]


def test_an_ambiguous_date_in_mid_stream_stops_nothing(rng, group):
    events = [json.loads(record) for record in fleet(rng, 500, spikes={450})]
    stamps = [event.pop("timestamp") * 1000 for event in events]
    for event in events[4000:4040]:
        event["invoice"] = {"date": "04/03/2027"}
    group.send([])
    with group.worker() as worker:
        group.await_ready(worker)
        produce(group.brokers, group.topic, [json.dumps(event).encode() for event in events], timestamps=stamps)
        group.await_done()
        worker.stop()
    assert group.pages() == [(450, "h6")]


def test_settings_are_checked_over_the_whole_topic_and_only_for_a_new_group(rng, group):
    heartbeats = [json.dumps({"timestamp": START + i, "host": "beat", "up": 1}).encode() for i in range(2100)]
    group.topics.ensure(group.topic, 2)
    produce(group.brokers, group.topic, heartbeats, partition=lambda: 1)
    assert "--fields names 'cpu'" in group.drain("--fields", "cpu", status=2)
    produce(group.brokers, group.topic, fleet(rng, 400, spikes={300}), partition=lambda: 0)
    group.drain("--fields", "cpu", "--repartition", "never")
    assert group.pages() == [(300, "h0")]
    produce(group.brokers, group.topic, heartbeats, partition=lambda: 0)
    group.drain("--fields", "cpu", "--repartition", "never")
