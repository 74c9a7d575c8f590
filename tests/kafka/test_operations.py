"""What operators do has one outcome each, and never a silent one."""

import json
import signal
import time

import pytest
from confluent_kafka.admin import NewPartitions
from confluent_kafka.schema_registry.avro import AvroSerializer

from stream.kafka.state import format
from tests.support.commands import eventually, isowatch, json_lines
from tests.support.groups import HOSTS, fleet, nameless, replayed
from tests.support.kafka import produce, read_all
from tests.support.registry import running_registry
from tests.support.streams import events


@pytest.fixture
def records(rng, group):
    """The first 400 minutes are sent, and end with the incident of minute 399 open."""
    records = fleet(rng, 800, spikes={300, 399, 450, 700})
    group.send(records[: 400 * HOSTS])
    return records


@pytest.fixture
def rest(group, records):
    """The first 400 minutes are done."""
    group.drain()
    return records[400 * HOSTS :]


def minutes(group):
    return [minute for minute, _ in group.pages()]


def grow(group, partitions):
    group.admin.create_partitions([NewPartitions(group.topic, partitions)])[group.topic].result()
    eventually(lambda: group.topics.partitions(group.topic) == partitions)


def test_a_clean_restart_replays_nothing_and_changes_nothing(group, records, rest):
    group.send(rest)
    assert "after learning" not in group.drain()
    assert minutes(group) == [300, 399, 450, 700]
    assert nameless(group.alerts()) == replayed(records)


def test_expired_offsets_resume_from_the_state(group, records, rest):
    group.admin.delete_consumer_groups([group.name])[group.name].result()
    group.send(rest)
    group.drain("--from", "now")
    assert nameless(group.alerts()) == replayed(records)


def test_a_new_budget_keeps_the_models(group, rest):
    group.send(rest)
    said = group.drain("--budget", "1/month")
    assert "keeping the models" in said
    assert "after learning" not in said
    first, *_, last = group.alerts()
    assert first["detector"]["settings"] != last["detector"]["settings"]
    assert group.endings() == ["recovered"] * 4


def test_other_fields_need_consent_then_end_incidents_and_do_not_page_for_the_past(group, rest):
    before = group.state()
    assert 'change fields from the default to ["cpu"]. Stop the group' in group.drain("--fields", "cpu", status=2)
    assert group.state() == before
    group.send(rest)
    assert "after learning from 4,800" in group.drain("--fields", "cpu", "--relearn")
    assert minutes(group) == [300, 399, 450, 700]
    assert group.endings() == ["recovered", "expired", "recovered", "recovered"]
    assert "after learning" not in group.drain("--fields", "cpu", "--relearn")


def test_a_reset_forward_skips_and_says_so(group, rest):
    group.send(rest)
    group.reset(500 * HOSTS)
    assert "offsets 4800 to 5999 are never scored, as the group's offset was reset" in group.drain("--no-silence")
    assert minutes(group) == [300, 399, 700]


def test_a_reset_back_needs_consent_then_alerts_again(group, rest):
    group.reset(350 * HOSTS)
    assert "was done up to offset 4800, but the group's offset was reset to 4200" in group.drain(status=1)
    group.drain("--relearn")
    assert minutes(group) == [300, 399, 399]


def test_retention_overtaking_a_stopped_group_is_counted(group, rest):
    """quixio/quix-streams#1114"""
    group.send(rest)
    group.delete_before(500 * HOSTS)
    with group.worker("--no-silence") as worker:
        group.await_done()
        assert worker.metric("isowatch_skipped_records_total") == 100 * HOSTS
        assert "retention has deleted them" in worker.log.read_text()
    assert minutes(group) == [300, 399, 700]


def test_retention_overtaking_a_running_worker_is_counted(group, records, proxy):
    """quixio/quix-streams#1114"""
    with group.worker("--brokers", proxy.address, "--no-silence", "-X", "session.timeout.ms=60000") as worker:
        group.await_done()
        worker.process.send_signal(signal.SIGSTOP)
        proxy.cut_all()  # or the fetch under way would bring the records
        group.send(records[400 * HOSTS :])
        group.delete_before(500 * HOSTS)
        worker.process.send_signal(signal.SIGCONT)
        group.await_done()
        assert worker.metric("isowatch_skipped_records_total") == 100 * HOSTS
    assert minutes(group) == [300, 399, 700]


def test_an_incident_that_a_replay_cannot_find_is_ended(group, records):
    with group.worker():  # killed, with its only snapshot at offset 0 or soon after
        group.await_done()
    group.delete_before(400 * HOSTS)
    group.send(records[400 * HOSTS :])
    group.drain()
    endings = {alert["incident"]: alert["status"] for alert in group.alerts()}
    assert len(endings) >= 3
    assert set(endings.values()) == {"resolved"}


def test_a_recreated_topic_stops_the_worker_and_is_then_read_from_its_beginning(rng, group, records):
    """confluentinc/librdkafka#3255"""
    with group.worker() as worker:
        group.await_done()
        group.delete(group.topic)
        group.send(fleet(rng, 500, spikes={1300}, first=1000))  # past the old offset, with the fault before it
        assert "has been deleted and created again" in worker.failure()
    assert "--relearn" in group.drain(status=2)
    group.drain("--relearn")
    assert minutes(group) == [300, 399, 1300]
    assert len(group.endings()) == 3  # so the one that was open has ended too


def test_added_partitions_stop_a_keyed_group_until_it_relearns(group, records):
    with group.worker() as worker:
        group.await_done()
        grow(group, 2)
        assert "has grown from 1 to 2 partitions" in worker.failure()
    group.send(records[400 * HOSTS :])
    group.drain("--relearn")
    assert {300, 399, 700} <= set(minutes(group))
    assert "silence" not in {alert["kind"] for alert in group.alerts()}  # the keys that moved did not fall silent


def test_added_partitions_join_an_unkeyed_group(rng, group):
    group.flags = ["--from", "now"]
    group.send([])
    values = rng.normal(10, 1, 2000)
    values[1900] = 5000
    with group.worker("-X", "topic.metadata.refresh.interval.ms=500") as worker:
        eventually(lambda: worker.ready)
        grow(group, 2)
        produce(group.brokers, group.topic, events(v=values), partition=lambda: 1)
        group.await_done()
        eventually(lambda: "has grown to 2 partitions" in worker.log.read_text())
    assert group.planted()[0]["source"] == {"topic": group.topic, "partition": 1, "offset": 1900}


@pytest.mark.parametrize(
    ("harm", "message"), [("chunk", "fails its checksum"), ("format", "Upgrade isowatch"), ("loss", "has lost")]
)
def test_state_that_cannot_be_used_is_never_overwritten(group, rest, harm, message):
    state = {key: value for key, value in dict(group.state()).items() if value}
    key, value = {
        "chunk": (next(key for key in state if "chunk" in key), b"damage"),
        "format": ("0/checkpoint", (format.FORMAT + 1).to_bytes(2) + state["0/checkpoint"][2:]),
        "loss": ("0/checkpoint", None),
    }[harm]
    produce(group.brokers, group.state_topic, [value], lambda _: key, lambda: 1)
    before = group.state()
    group.send(rest)
    assert message in group.drain("--relearn", status=1)
    assert group.state() == before


def test_a_deleted_state_topic_needs_consent(group, rest):
    group.delete(group.state_topic)
    group.send(rest)
    assert "holds none of its state" in group.drain(status=1)
    group.drain("--relearn")
    assert set(minutes(group)) == {300, 399, 450, 700}


def test_a_state_topic_that_would_expire_state_or_is_anothers_is_refused(group, rest):
    assert "holds the state of the group" in group.drain(
        "--group", "other", "--state-topic", group.state_topic, status=2
    )
    group.configure(group.state_topic, "cleanup.policy", "delete")
    assert "has cleanup.policy=delete. Set it to compact" in group.drain(status=1)


def test_at_least_once_needs_no_transactions_and_keeps_its_models(group, records):
    group.drain("--delivery", "at-least-once")
    group.send(records[400 * HOSTS :])
    group.drain("--delivery", "at-least-once")
    messages = read_all(group.brokers, f"{group.topic}.alerts")
    assert [message.offset() for message in messages] == list(range(len(messages)))  # a transaction would leave markers
    assert nameless(group.alerts()) == replayed(records)


def test_a_dry_run_prints_the_alerts_and_writes_nothing(group, records):
    printed = json_lines(isowatch(*group.command("--dry-run", "--exit-at-end")).stdout)
    assert nameless(printed) == replayed(records[: 400 * HOSTS])
    assert [name for name in group.topics.visible() if group.topic in name] == [group.topic]


def test_flagged_events_have_a_topic(group, records):
    group.drain("--flagged-topic", f"{group.topic}.flagged")
    flagged = [json.loads(message.value()) for message in read_all(group.brokers, f"{group.topic}.flagged")]
    assert {300 * HOSTS, 399 * HOSTS + 3} <= {event["source"]["offset"] for event in flagged}


def test_an_outage_is_waited_out_and_is_no_silence(rng, group, node):
    group.flags = ["--from", "beginning", "--least-silence", "4s"]
    group.send([])
    records = events(step=0.1, v=rng.normal(10, 1, 3000))
    with group.worker() as worker:
        eventually(lambda: worker.ready)
        group.send(records[:2000], key=lambda _: None)
        group.await_done()
        node.kill()
        try:
            began = time.monotonic()
            eventually(lambda: not worker.ready and time.monotonic() - began > 5)
            assert worker.get("/healthz")[0] == 200
            assert worker.metric("isowatch_ticks_total") == 0
        finally:
            node.start()
            node.await_start()
        eventually(lambda: worker.metric("isowatch_alerts_total"))  # connected and idle, it is one
    (alert,) = group.alerts()
    assert alert["kind"] == "silence"
    group.send(records[2000:], key=lambda _: None)
    group.drain()  # which must replay the tick, to know of the incident
    assert [(each["incident"], each.get("reason")) for each in group.alerts()[1:]] == [(alert["incident"], "recovered")]


def test_a_registry_outage_is_waited_out(rng, group):
    records = fleet(rng, 400, spikes={300})
    fields = [
        {"name": name, "type": kind} for name, kind in (("timestamp", "long"), ("host", "string"), ("cpu", "double"))
    ]
    with running_registry() as registry:
        to_avro = registry.serializer(AvroSerializer, json.dumps({"type": "record", "name": "R", "fields": fields}))
        group.send([to_avro(json.loads(record)) for record in records], key=lambda _: None)
        registry.failures = [503]
        group.drain("--schema-registry", registry.url)
        assert registry.failures == []
    assert nameless(group.alerts()) == replayed(records) != []
