import json
import os
import signal
import time

import pytest
from confluent_kafka.admin import NewPartitions

from deploy.kafka.local import free_port
from stream.kafka.cluster import Cluster
from stream.sinks import subscription
from stream.sinks.endpoint import Endpoint, Outage
from tests.support.alerts import alert
from tests.support.commands import background, eventually, isowatch
from tests.support.kafka import produce


def keys(receiver):
    return [body["key"] for body in receiver.bodies]


def test_no_alert_is_lost_to_an_outage_a_kill_or_a_refusal(tmp_path, subscribe, publish, receiver):
    command = (*subscribe, "--webhook", f"{receiver.url}/SECRET?token=SECRET".replace("//", "//user:SECRET@"))
    publish(alert("before"))
    isowatch(*command, "--exit-at-end")
    publish(alert("a"), alert("quiet", severity="info"), alert("b"))
    receiver.status = 503
    with background(tmp_path / "log", *command) as forwarder:
        eventually(lambda: forwarder.log.read_text().count("HTTP status 503") >= 2)
    entries = list(map(json.loads, forwarder.log.read_text().splitlines()))
    assert {(*sorted(entry), entry["level"]) for entry in entries} == {
        ("level", "message", "time", level) for level in ("INFO", "WARNING")
    }

    receiver.status = 404
    refused = isowatch(*command, status=1).stderr
    assert "HTTP status 404. Check --webhook" in refused
    assert "SECRET" not in refused + forwarder.log.read_text()

    receiver.status = 200
    assert "Alerts forwarded: 2" in isowatch(*command, "--exit-at-end").stderr
    publish(alert("c"))
    with background(tmp_path / "log", *command) as forwarder:
        eventually(lambda: "c" in keys(receiver))
        forwarder.stop()
    isowatch(*command, "--exit-at-end")
    assert keys(receiver) == ["a", "b", "c"]
    assert receiver.requests[-1][0] == "/SECRET?token=SECRET"
    assert receiver.requests[-1][1]["Authorization"] == "Basic dXNlcjpTRUNSRVQ="


def test_each_webhook_has_its_own_position_and_headers(subscribe, publish, receiver):
    publish(alert("a"))
    flags = ("--from", "beginning", "--exit-at-end", "--header", "X-Token=${env:TOKEN}")
    for path in ("/one", "/two"):
        isowatch(*subscribe, "--webhook", receiver.url + path, *flags, env=os.environ | {"TOKEN": "abc=="})
    sent = [(path, headers["X-Token"], headers["Idempotency-Key"]) for path, headers in receiver.requests]
    assert sent == [("/one", "abc==", alert("a").id), ("/two", "abc==", alert("a").id)]


def test_a_new_partition_is_read_from_its_start(monkeypatch, brokers, topic, subscribe):
    monkeypatch.setattr(subscription, "UPKEEP", 0)
    cluster = Cluster(brokers)
    admin, reading = cluster.admin(), subscription.Subscription(cluster, topic, 1, topic, from_beginning=False)
    admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
    eventually(lambda: len(admin.list_topics(topic).topics[topic].partitions) == 2)
    produce(brokers, topic, [b"{}"], partition=lambda: 1)
    assert eventually(lambda: [(batch.partition, news) for batch, news in reading.read() if batch.messages]) == [(1, 0)]
    reading.close()


def test_a_frozen_broker_is_noticed_and_holds_nothing_up(monkeypatch, node, topic, subscribe):
    reading = subscription.Subscription(Cluster(node.address), topic, 1, topic, from_beginning=False)
    monkeypatch.setattr(subscription, "TIMEOUT", 0.5)
    node.process.send_signal(signal.SIGSTOP)
    try:
        reading.commit({0: 0})
        reading.next_upkeep = 0
        list(reading.read())
        assert not reading.connected
    finally:
        node.process.send_signal(signal.SIGCONT)
        reading.close()


def test_an_outage_names_only_the_host():
    port = free_port()
    with pytest.raises(Outage, match=rf"^Cannot reach 127.0.0.1:{port}: Connection refused$"):
        Endpoint("--webhook", f"http://user:SECRET@127.0.0.1:{port}/SECRET", {}).post(b"{}")


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["--webhook", "127.0.0.1:1/SECRET"], "begins with http://"),
        (["--webhook", "http://127.0.0.1:SECRET/"], "begins with http://"),
        (["--webhook", "http://127.0.0.1:1", "--header", "Authorization: SECRET"], "NAME=VALUE"),
        (["--webhook", "http://127.0.0.1:1", "--header", "A=SECRET\nB: c"], "one line"),
        (["--alertmanager", "http://127.0.0.1:1", "--status", "firing"], "Remove --status"),
    ],
)
def test_a_bad_setting_names_its_remedy_and_no_secret(flags, remedy):
    said = isowatch("alerts", "--brokers", f"127.0.0.1:{free_port()}", "--topic", "t", *flags, status=2).stderr
    assert remedy in said
    assert "SECRET" not in said


def test_sigterm_in_a_backlog_stops_after_the_post_under_way_and_keeps_the_position(
    tmp_path, subscribe, publish, receiver
):
    class Slow(list):
        def append(self, body):
            time.sleep(0.1 if len(self) < 20 else 0)
            super().append(body)

    names, receiver.bodies = [f"k{number}" for number in range(60)], Slow()
    publish(*map(alert, names))
    command = (*subscribe, "--webhook", receiver.url, "--from", "beginning")
    with background(tmp_path / "log", *command) as forwarder:
        eventually(lambda: receiver.bodies)
        forwarder.stop()
    assert len(receiver.bodies) < 20
    isowatch(*command, "--exit-at-end")
    assert keys(receiver) == names
