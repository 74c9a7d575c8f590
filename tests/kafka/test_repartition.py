"""Topics that are not partitioned by the key."""

import json
from itertools import count, cycle
from unittest.mock import Mock

import pytest

from stream.kafka.repartition.inspector import Inspected
from stream.kafka.repartition.merge import IDLE_SECONDS, Lane, release
from stream.kafka.repartition.sample import is_partitioned
from tests.support.commands import eventually, isowatch, write_lines
from tests.support.groups import HOSTS, fleet
from tests.support.kafka import read_all


def sampled(keys, message_key):
    return [Inspected(Mock(key=Mock(return_value=message_key(key))), key, 0) for key in keys]


@pytest.mark.parametrize(
    ("partitions", "message_key", "partitioned"),
    [
        (["a", ""], str.encode, True),
        (["ab" * 100, "bc" * 100], str.encode, False),  # placed by two different partitioners
        (["ab" * 100, "cd" * 100], lambda _: b"a tenant", True),
        (["ab" * 100, "cd" * 100], lambda _: None, True),  # placed by hand
        (["abcd" * 100, ""], lambda _: None, False),  # one sticky burst
        (["abc", "def"], lambda _: b"an order's id", False),  # too few to tell
    ],
)
def test_the_sample_decides(partitions, message_key, partitioned):
    assert is_partitioned({p: sampled(keys, message_key) for p, keys in enumerate(partitions)}) == partitioned


def lane(*times, at_end=False):
    made = Lane(0)
    made.add([Inspected(None, "", time) for time in times], 0, now=0)
    made.at_end = at_end
    return made


def released(lanes, now=0):
    return [record.time for record in release(lanes, now)]


def test_the_merge_waits_for_the_partition_that_is_behind():
    lanes = {0: lane(1, 4, 7), 1: lane(2, 3)}
    assert released(lanes) == [1, 2, 3]
    assert released(lanes, now=1000) == []


def test_a_partition_at_its_end_holds_the_others_only_while_it_is_active():
    lanes = {0: lane(1, 4, 7, at_end=True), 1: lane(2, 3, at_end=True)}
    assert released(lanes) == [1, 2, 3]
    assert released(lanes, now=IDLE_SECONDS) == [4, 7]


def test_one_wrong_time_blocks_nothing():
    assert released({0: lane(1, 4e9, 3, 5), 1: lane(2, 4, 6)}) == [1, 2, 3, 3, 4, 5]


def test_nor_does_a_burst_from_the_future():
    assert released({0: lane(1, *[9e4] * 50, 3, 5), 1: lane(2, 4, 6)}) == [1, 2, *[3] * 51, 4, 5]


def scattered(group, records):
    group.send(records, partitions=3, key=lambda _: None, partition=cycle([0, 1, 2, 2, 1]).__next__)


def originals(group):
    return {
        (message.partition(), message.offset()): message.value() for message in read_all(group.brokers, group.topic)
    }


def test_scattered_keys_are_brought_together_and_sources_name_the_originals(rng, group):
    records = fleet(rng, 900, spikes={500, 599, 800})
    scattered(group, records[: 600 * HOSTS])
    assert "repartitioned by key" in group.drain("--from", "now")
    scattered(group, [b"broken", *records[600 * HOSTS :]])
    group.drain()
    assert group.pages() == [(599, "h11"), (800, "h8")]  # the first was still open at the end of history
    at = originals(group)
    for alert in (alert for alert in group.planted() if alert["status"] == "firing"):
        assert alert["source"]["topic"] == group.topic
        assert (
            json.loads(at[alert["source"]["partition"], alert["source"]["offset"]])["cpu"]
            == alert["fields"][0]["value"]
        )
    (letter,) = (dict(message.headers()) for message in read_all(group.brokers, f"{group.name}.dead"))
    assert at[int(letter["isowatch.partition"]), int(letter["isowatch.offset"])] == b"broken"
    assert "was not created with --repartition never" in group.drain("--repartition", "never", status=2)


def test_windows_without_a_key_see_every_partition_in_order(rng, group):
    group.flags = ["--from", "beginning", "--window", "1m", "--grace", "5s", "--fields", "cpu"]
    scattered(group, fleet(rng, 3000, spikes={2900}))
    with group.worker("--no-idle-ticks") as worker:
        eventually(lambda: worker.metric("isowatch_events_total") == 3000 * HOSTS)
        assert worker.metric("isowatch_late_events_total") == 0
        worker.stop()
    assert [alert["window"]["count"] for alert in group.planted() if alert["status"] == "firing"] == [HOSTS]


def test_another_key_is_decided_anew(rng, group):
    racks = (json.loads(record) | {"rack": n % 5} for n, record in zip(count(), fleet(rng, 700, spikes={399, 600})))
    records = [json.dumps(event).encode() for event in racks]
    group.send(records[: 400 * HOSTS], partitions=2)
    assert "repartitioned" not in group.drain()
    group.send(records[400 * HOSTS :])
    assert "repartitioned by key" in group.drain("--key", "rack", "--relearn")
    assert group.pages() == [(399, "h3"), (600, "0")]
    assert group.endings() == ["expired", "recovered"]


def test_an_empty_topic_is_judged_when_send_has_filled_it(rng, group, tmp_path):
    group.send([], partitions=3)
    with group.worker("--from", "now") as worker:
        eventually(lambda: worker.ready)
        file = write_lines(tmp_path / "events.jsonl", fleet(rng, 900, spikes={800}))
        isowatch("send", file, "--brokers", group.brokers, "--topic", group.topic, "--key", "host")
        group.await_done()
    assert group.pages() == [(800, "h8")]
    assert f"{group.name}.repartition" not in group.topics.visible()
