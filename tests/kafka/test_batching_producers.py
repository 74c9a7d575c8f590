"""A producer that ships in batches gets the alerts of a replay, though ticks move the clock between the batches."""

import json
import time
from threading import Event
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from confluent_kafka import Message

from stream.config.settings import Settings
from stream.kafka import idle
from stream.kafka.batches import Batch
from stream.kafka.feed import Feed
from stream.kafka.job import Job
from stream.kafka.partition import Partition
from stream.kafka.quarantine import Suspects
from stream.kafka.resume import resume
from stream.kafka.state.metadata import GroupMetadata
from stream.kafka.state.store import MemoryStore
from stream.telemetry.monitor import Monitor
from tests.support.commands import eventually
from tests.support.groups import nameless, replayed
from tests.support.streams import START


def readings(rng, seconds, every=10, hosts=20, spikes=(), start=START):
    """Pairs of a time and a record. Hosts report in turn, and spike in turn for half a minute from each of `spikes`."""
    times = np.arange(0, seconds, every / hosts).round(3)
    host = np.arange(len(times)) % hosts
    spiking = sum((host == i % hosts) & (times >= at) & (times < at + 30) for i, at in enumerate(spikes))
    cpu = rng.normal(40, 2, len(times)) * np.where(spiking, 10, 1)
    events = zip((start + times).tolist(), host.tolist(), cpu.tolist(), strict=True)
    return [(at, json.dumps({"ts": at, "host": f"h{host}", "cpu": cpu}).encode()) for at, host, cpu in events]


class Simulation:
    """A worker's partition, with no broker and on a simulated wall clock."""

    def __init__(self, monkeypatch, history=(), **settings):
        """`history` has triples of an event's time, its record and its Kafka timestamp."""
        self.wall, self.log, self.alerts, self.store = history[-1][2] if history else START, [], [], MemoryStore()
        monkeypatch.setattr(idle, "time", SimpleNamespace(monotonic=lambda: self.wall))
        job = Job("events", "test", Settings(key="host", **settings), "alerts", "dead")
        metadata = GroupMetadata(group="test", topic="events", partitions=1, starts=[len(history)])
        self.feed, self.monitor = Feed(SimpleNamespace(admin=lambda: None), job, metadata), Monitor()
        self._append((record, timestamp) for _, record, timestamp in history)
        self.restart()

    def restart(self):
        stored = self.store.load([0], Event())[0]
        start = resume(self.feed.job, self.feed.metadata, 0, stored, 0, len(self.log))
        self.partition = Partition(0, start, self.feed, self.monitor, Suspects())
        self._read()

    def ship(self, events, interval):
        """All that has happened is sent at each multiple of `interval`, stamped with the events' own times."""
        unsent = list(events)
        while unsent:
            self.wait(interval)
            due = [(record, at) for at, record in unsent if at <= self.wall]
            del unsent[: len(due)]
            self._append(due)
            self._read()

    def wait(self, seconds):
        for _ in range(seconds):
            self.wall += 1
            self.partition.idle(len(self.log), 1.0)
        self._commit()

    def _append(self, pairs):
        for record, timestamp in pairs:
            self.log.append(Message(offset=len(self.log), value=record, timestamp=(1, int(timestamp * 1000))))

    def _read(self):
        self.partition.process(Batch(0, self.log[self.partition.position :], len(self.log)))
        self._commit()

    def _commit(self):
        self.partition.seal(1000)
        self.store.writes(0, self.partition.sealed.changes)
        self.alerts += json.loads(msgspec.json.encode(self.partition.sealed.alerts))
        self.partition.committed()


def spikes_found(alerts):
    return len({alert["incident"] for alert in alerts if alert["fields"] and alert["fields"][0]["value"] > 100})


def records_of(events):
    return [event[1] for event in events]


@pytest.mark.parametrize("window", [None, 10.0])
def test_batches_every_25_seconds_from_the_first_one(rng, monkeypatch, window):
    events, run = readings(rng, 4000, spikes=(3000, 3600)), Simulation(monkeypatch, window=window)
    run.ship(events[:5000], 25)
    run.restart()
    run.ship(events[5000:], 25)
    assert nameless(run.alerts) == replayed(records_of(events), window=window)
    assert spikes_found(run.alerts) == 2
    assert run.monitor.totals.late == 0


def test_a_day_of_batches_every_5_minutes_whose_delay_is_learned_from_history(rng, monkeypatch):
    events = readings(rng, 86_400, every=30, hosts=20, spikes=range(20_000, 80_000, 3000))
    history = [(at, record, START + (at - START + 299.9) // 300 * 300) for at, record in events[:2401]]
    run = Simulation(monkeypatch, history, window=60.0)
    run.ship(events[2401:], 300)
    live, expected = (
        [alert for alert in alerts if alert["incident"][1] > len(history)]  # history's own are not published
        for alerts in (nameless(run.alerts), replayed(records_of(events), window=60.0))
    )
    assert live == expected
    assert spikes_found(run.alerts) == 20


@pytest.mark.parametrize(("interval", "within"), [(1, 65), (25, 115)])
def test_a_producer_that_stops_is_missed_as_soon_as_its_habit_allows(rng, monkeypatch, interval, within):
    events = readings(rng, 3000)
    backfill = [(at, record, START + 2000) for at, record in events[:4001]]  # which is no habit
    run = Simulation(monkeypatch, backfill)
    run.ship(events[4001:], interval)
    run.wait(within - 15)
    assert run.alerts == []
    run.wait(15)
    assert [alert["kind"] for alert in run.alerts] == ["silence"]


def test_the_backlog_of_one_outage_is_soon_forgotten(rng, monkeypatch):
    events, run = readings(rng, 12_000, hosts=2), Simulation(monkeypatch)
    run.ship(events[:400], 1)
    run.wait(7200)
    run.ship(events[400:], 1)
    assert [alert["status"] for alert in run.alerts if alert["kind"] == "silence"] == ["firing", "resolved"]
    assert run.partition.idle_clock.delay == 0


def test_on_kafka_batches_lose_no_window_and_the_last_one_closes(rng, group):
    """Each batch ends in the middle of a window. A new partition has no ticks for 4 seconds; after that it has."""
    group.flags = ["--key", "host", "--from", "beginning", "--window", "1s", "--grace", "0s", "--least-silence", "4s"]
    events = readings(rng, 613, every=0.25, hosts=4, spikes=(606,))
    batches = [[record for at, record in events if max((at - START - 597.5) // 3, 0) == i] for i in range(6)]
    group.send(batches[0])
    with group.worker() as worker:
        group.await_done()
        for batch in batches[1:]:
            time.sleep(3 if len(batch) > 8 else 0)
            group.send(batch)
        group.await_done()
        assert nameless(group.alerts()) == replayed(records_of(events), window=1.0, grace=0.0, least_silence=4.0) != []
        eventually(lambda: worker.metric("isowatch_windows_total") >= 613 * 4)
        assert (worker.metric("isowatch_windows_total"), worker.metric("isowatch_late_events_total")) == (613 * 4, 0)
