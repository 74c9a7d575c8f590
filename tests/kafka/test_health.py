"""Healthy means watching."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection
from itertools import count

import pytest
from confluent_kafka import Message

from stream.formats.records import Records
from stream.kafka.batches import Batch
from stream.telemetry.health import RECENT_SECONDS, Health, State
from stream.telemetry.monitor import Monitor
from stream.telemetry.totals import Totals
from stream.web.server import serving
from tests.support.commands import eventually
from tests.support.groups import HOSTS, fleet
from tests.support.kafka import produce
from tests.support.streams import START, new_pipeline


class Watched:
    """A pipeline and its monitor, on a clock that the test moves."""

    def __init__(self, **settings):
        self.seconds, self.offsets = 0, count(0, 1000)
        self.pipeline, self.monitor = new_pipeline(**settings), Monitor(health=Health(lambda: self.seconds, True))
        self.monitor.recorder.attach(0, self.pipeline)

    def run(self, seconds, record, every=1):
        """Feeds `record(time)` ten times every so many seconds. Returns the states that it went through."""
        states = []
        for _ in range(0, seconds, every):
            self.seconds += every
            values = [json.dumps(record(START + self.seconds)).encode()] * 10
            result = self.pipeline.process(Records.from_file(values, next(self.offsets)))
            self.monitor.watched(0, self.pipeline, result, result.alerts)
            self.monitor.health.beat()
            if [state := self.monitor.health.diagnosis.state] != states[-1:]:
                states.append(state)
        return states


def good(time):
    return {"timestamp": time, "cpu": time % 7}


@pytest.mark.parametrize(
    ("settings", "bad", "state"),
    [
        ({}, lambda time: "no object", State.REJECTING),
        ({"fields": ("cpu",)}, lambda time: {"timestamp": time, "processor": 1}, State.NOT_SCORING),
        ({"window": 10.0}, lambda time: good(time - 3600 * (time % 5 > 0)), State.LATE),
        ({}, lambda time: good(time) | {"timestamp": START + 100}, State.CLOCK_STOPPED),
    ],
)
def test_a_fault_after_a_good_start_is_named_and_clears(settings, bad, state):
    watched = Watched(**settings)
    assert watched.run(100, good) == [State.WATCHING]
    assert watched.run(400, bad, every=2) == [State.WATCHING, state]
    assert watched.run(int(RECENT_SECONDS), good)[-1] is State.WATCHING


def test_events_with_nothing_to_score_are_not_watched():
    assert Watched().run(60, lambda time: {"timestamp": time})[-1] is State.NOT_SCORING


@pytest.mark.parametrize(
    ("settings", "record"),
    [
        ({"window": 86_400.0}, good),
        ({"where": "cpu > 100"}, good),
        ({"window": 60.0}, lambda time: {"timestamp": time}),
        ({}, lambda time: "no object" if time % 7 == 0 else good(time)),
    ],
)
def test_long_windows_a_narrow_filter_counts_and_a_few_rejects_are_healthy(settings, record):
    assert Watched(**settings).run(3000, record, every=20) == [State.WATCHING]


def test_timestamps_that_are_rounded_to_the_hour_are_no_stopped_clock():
    watched = Watched()
    watched.run(3 * 3600, hourly := lambda time: good(time) | {"timestamp": time // 3600 * 3600}, every=200)
    assert watched.run(3 * 3600, hourly, every=200) == [State.WATCHING]


def assert_all_agree(worker, state, headline):
    eventually(lambda: worker.get("/readyz")[1].startswith(state))
    assert worker.get("/readyz")[0] == (200 if state == "watching" else 503)
    assert f'isowatch_health{{state="{state}"}} 1.0' in worker.get("/metrics")[1]
    assert f"{headline} · isowatch</title>" in worker.get("/")[1]


def test_a_deleted_alert_topic_is_named_and_no_alert_is_lost(rng, group):
    records, alerts_topic = fleet(rng, 500, spikes={450}), f"{group.topic}.alerts"
    group.send(records[: 400 * HOSTS])
    with group.worker("-X", "transaction.timeout.ms=2000") as worker:
        group.await_done()
        assert_all_agree(worker, "watching", "Working")
        group.delete(alerts_topic)
        group.send(records[400 * HOSTS :])
        eventually(lambda: f"The topic {alerts_topic} does not exist" in worker.log.read_text())
        eventually(lambda: f"Cannot write to {alerts_topic}" in worker.log.read_text())
        assert_all_agree(worker, "commits_failing", "Commits failing")
        assert worker.metric("isowatch_connected") == 0
        group.topics.ensure(alerts_topic)
        group.await_done()
        assert_all_agree(worker, "watching", "Working")
    assert group.pages() == [(450, "h6")]


def test_a_worker_that_can_read_nothing_is_not_ready(rng, group):
    group.send(fleet(rng, 300))
    with group.worker("--from", "now") as worker:
        group.await_ready(worker)
        produce(group.brokers, group.topic, [b"<xml/>"] * 50)
        assert_all_agree(worker, "rejecting", "Rejecting")
        assert worker.get("/healthz")[0] == 200


def test_a_record_with_no_timestamp_has_no_latency():
    totals = Totals()
    totals.add_batch(0.1, Batch(0, [Message(timestamp=(0, -1))], 1).newest)
    assert (totals.batch_seconds.counts.sum(), totals.latency.counts.sum()) == (1, 0)


def test_it_is_served_over_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    with serving("::1", 0, Monitor()) as address, closing(HTTPConnection(address.removeprefix("http://"))) as client:
        client.request("GET", "/readyz")
        assert client.getresponse().read().startswith(b"joining: ")


def test_a_new_group_that_finds_no_key_to_route_by_is_not_ready(rng, group):
    group.send([], partitions=2)
    with group.worker("--key", "hots") as worker:
        eventually(lambda: worker.ready)
        group.send(fleet(rng, 20))
        assert_all_agree(worker, "not_scoring", "Not scoring")
        assert "Check --key" in worker.get("/readyz")[1]
