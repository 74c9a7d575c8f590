"""Forwarding to real Alertmanager."""

import requests

from deploy.kafka.local import free_port
from stream.sinks import alertmanager as forwarding
from stream.sinks.endpoint import Endpoint
from stream.sinks.selection import Published
from tests.support.alerts import alert
from tests.support.commands import ANY_PORT, background, eventually, isowatch, json_lines, write_lines
from tests.support.servers import alertmanager
from tests.support.streams import events

HOSTILE = '<img src=x onerror=alert(1)> {{ .Labels }} "é\n'


def firing(url):
    alerts = requests.get(f"{url}/api/v2/alerts").json()
    return sorted((each["labels"].get("key", ""), each["labels"]["severity"]) for each in alerts)


def test_an_incident_of_one_event_pages_and_resolves(rng, tmp_path, brokers, topic, receiver):
    cpu = rng.normal(10, 1, 1500)
    cpu[1000] = 1000
    where = ("--brokers", brokers, "--topic", topic)
    isowatch("send", write_lines(tmp_path / "e.jsonl", events(cpu=cpu, host=[HOSTILE] * 1500)), *where)
    isowatch("run", *where, "--key", "host", "--from", "beginning", "--exit-at-end", *ANY_PORT)
    subscribe = ("alerts", "--brokers", brokers, "--topic", f"{topic}.alerts", "--from", "beginning", "--exit-at-end")
    opened, ended = json_lines(isowatch(*subscribe, "--severity", "warning").stdout)
    assert (opened["source"]["offset"], ended["status"]) == (1000, "resolved")

    with alertmanager(tmp_path / "alertmanager", receiver) as url:
        isowatch(*subscribe, "--alertmanager", url, "--hold", "8s")
        eventually(lambda: len(receiver.bodies) == 2)
    assert [body["status"] for body in receiver.bodies] == ["firing", "resolved"]
    (page,) = receiver.bodies[0]["alerts"]
    assert page["annotations"]["summary"] == opened["summary"]
    assert page["labels"] == {
        "alertname": "IsowatchOutlier",
        "severity": opened["severity"],
        "key": HOSTILE,
        "topic": topic,
        "detector": f"isowatch.{topic}",
        "incident": opened["incident"],
    }


def test_what_is_firing_survives_a_restart_of_both(tmp_path, subscribe, publish, receiver):
    port = free_port()
    command = (*subscribe, "--alertmanager", f"http://127.0.0.1:{port}", "--hold", "0")
    publish(alert("past"), alert("past", "resolved"), alert("open"), alert("quiet", severity="info"))
    with alertmanager(tmp_path / "first", receiver, port) as url, background(tmp_path / "log", *command) as forwarder:
        assert eventually(lambda: firing(url)) == [("open", "warning")]
        publish(alert("open", severity="critical"), alert("ends"))
        eventually(lambda: len(firing(url)) == 3)
        forwarder.stop()
    publish(alert("ends", "resolved"), alert("meanwhile"))
    with background(tmp_path / "log", *command) as forwarder:
        eventually(lambda: "Connection refused" in forwarder.log.read_text())
        with alertmanager(tmp_path / "second", receiver, port) as url:
            eventually(lambda: firing(url) == [("meanwhile", "warning"), ("open", "critical"), ("open", "warning")])
            publish(alert("open", "resolved", "critical"))
            eventually(lambda: firing(url) == [("meanwhile", "warning")])


def test_a_short_incident_is_sent_again_after_a_restart_within_its_hold(tmp_path, subscribe, publish, receiver):
    publish(alert("brief"), alert("brief", "resolved"))
    for starts in (1, 2):
        with background(tmp_path / "log", *subscribe, "--alertmanager", receiver.url, "--from", "beginning") as running:
            eventually(lambda starts=starts: len(receiver.bodies) >= starts)
            running.stop()
        assert [each["labels"]["key"] for each in receiver.bodies[-1]] == ["brief"]


class Clock:
    now = 1e9

    def time(self):
        return self.now

    monotonic = time


def test_open_incidents_are_resent_and_ended_ones_forgotten(monkeypatch, receiver):
    monkeypatch.setattr(forwarding, "time", clock := Clock())
    down = f"http://127.0.0.1:{free_port()}"
    outlet = forwarding.Alertmanagers([Endpoint("", url, {}, forwarding.PATH) for url in (down, receiver.url)], 360)
    for each in (alert("open"), alert("brief"), alert("brief", "resolved"), alert("drift", "firing", "info", "drift")):
        outlet.take(Published(each, 0, b""))
    for seconds in (3600, 1, 30, 700, 30):  # the hold runs from delivery, however late that is
        clock.now += seconds
        outlet.flush()
    ends = [{each["labels"]["key"]: each.get("endsAt") for each in body} for body in receiver.bodies]
    held = {"open": None, "brief": "2001-09-09T02:52:40Z", "drift": "2001-09-09T02:52:40Z"}
    assert ends == [held, held, held, {"open": None}]
    assert {path for path, _ in receiver.requests} == {"/api/v2/alerts"}
