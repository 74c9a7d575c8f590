"""The worker on real Kafka."""

import json
import signal

import pytest

from deploy.kafka.local import free_port
from tests.support.commands import ANY_PORT, background, eventually, isowatch, json_lines, write_lines
from tests.support.groups import nameless
from tests.support.kafka import produce, read_all
from tests.support.streams import eventful, events

DRAIN = ("--from", "beginning", "--exit-at-end", *ANY_PORT)


@pytest.fixture
def where(brokers, topic):
    return "--brokers", brokers, "--topic", topic


def published(brokers, topic):
    return json_lines(isowatch("alerts", "--brokers", brokers, "--topic", f"{topic}.alerts", "--exit-at-end").stdout)


def test_run_gives_the_alerts_of_replay(rng, tmp_path, brokers, topic, where):
    file = write_lines(tmp_path / "events.jsonl", eventful(rng))
    expected = nameless(json_lines(isowatch("replay", file, "--key", "host").stdout))
    assert len(expected) > 10
    isowatch("send", file, *where, "--key", "host")
    isowatch("run", *where, "--key", "host", *DRAIN)
    assert nameless(published(brokers, topic)) == expected
    assert nameless(json_lines(isowatch("replay", *where, "--key", "host").stdout)) == expected
    assert all(m.key().decode() == json.loads(m.value())["incident"] for m in read_all(brokers, f"{topic}.alerts"))


def test_each_partition_has_its_own_pipeline(rng, tmp_path, brokers, topic, where):
    isowatch("send", write_lines(tmp_path / "e.jsonl", eventful(rng)), *where, "--key", "host", "--partitions", 3)
    isowatch("run", *where, "--key", "host", *DRAIN)
    alerts = nameless(published(brokers, topic))
    replayed = nameless(json_lines(isowatch("replay", *where, "--key", "host").stdout))
    assert len({alert["source"]["partition"] for alert in alerts}) > 1
    assert sorted(alerts, key=json.dumps) == sorted(replayed, key=json.dumps)


def test_bad_records_become_dead_letters_once(tmp_path, brokers, topic, where):
    isowatch("send", write_lines(tmp_path / "e.jsonl", events(v=[1.5] * 10)), *where)
    produce(brokers, topic, [b"x" * 100_000, None, b"[1]"])
    assert "1 not_json, 1 not_an_object; tombstones skipped: 1" in isowatch("run", *where, *DRAIN).stderr
    isowatch("run", *where, *DRAIN)
    long, listed = read_all(brokers, f"isowatch.{topic}.dead")
    assert (long.value(), listed.value()) == (b"x" * 65_536, b"[1]")
    assert dict(long.headers()) == {
        "isowatch.topic": topic.encode(),
        "isowatch.partition": b"0",
        "isowatch.offset": b"10",
        "isowatch.reason": b"not_json",
        "isowatch.length": b"100000",
    }


def test_a_new_group_learns_in_silence_then_alerts_and_stops_on_sigterm(rng, tmp_path, brokers, topic, where):
    v = rng.normal(10, 1, 3200)
    v[[1000, 2999, 3100]] = 100  # long past, still open at the start, and live
    records = events(v=v)
    isowatch("send", write_lines(tmp_path / "e.jsonl", records[:3000]), *where)
    with background(tmp_path / "log", "run", *where, *ANY_PORT) as worker:
        eventually(lambda: worker.get("/readyz")[0] == 200)
        produce(brokers, topic, records[3000:])
        eventually(lambda: worker.metric("isowatch_alerts_total") == 4)
        eventually(lambda: worker.metric("isowatch_events_total") == 200)
        assert worker.get("/healthz")[0] == 200
        assert worker.metric("isowatch_history_events_total") == 3000
        assert worker.metric("isowatch_score_count") == 200
        assert worker.metric("isowatch_lag_records") == 0
        assert 3 < worker.metric("isowatch_threshold") < 8
        worker.process.send_signal(signal.SIGTERM)
        assert worker.process.wait(30) == 0
    assert [a["source"]["offset"] for a in published(brokers, topic) if a["status"] == "firing"] == [2999, 3100]
    assert "Events:    0 in" in isowatch("run", *where, *DRAIN).stderr


def test_a_missing_topic_is_named(where, topic):
    assert f"no topic '{topic}'" in isowatch("run", *where, *ANY_PORT, status=1).stderr


def test_a_wrong_broker_address_is_named():
    done = isowatch("run", "--brokers", f"127.0.0.1:{free_port()}", "--topic", "t", *ANY_PORT, status=1)
    assert "Connection refused" in done.stderr
    assert "Check --brokers" in done.stderr


def test_a_wrong_client_setting_is_named():
    done = isowatch("alerts", "--brokers", f"127.0.0.1:{free_port()}", "--topic", "t", "-X", "sercurity=1", status=2)
    assert "sercurity" in done.stderr
