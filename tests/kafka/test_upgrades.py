"""Upgrades of isowatch and of the brokers, and the ids of alerts."""

import sys
from types import SimpleNamespace

import pytest
from confluent_kafka import Uuid

from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.errors import BadSetting, Failure
from stream.kafka.bootstrap import Bootstrap
from stream.kafka.job import Job
from stream.kafka.state.metadata import Route
from stream.pipeline.pipeline import Pipeline
from tests.support.commands import background
from tests.support.groups import HOSTS, fleet
from tests.support.streams import replay

# The command, naming incidents as release 0.1.0 did, and with no snapshot after its first.
WITH_OLD_IDS = """
from stream.alerts import tracker
from stream.cli import main
from stream.kafka.state.checkpoints import CheckpointWriter
hashed = tracker.hashed
tracker.hashed = lambda *parts: hashed(*parts[2:] if len(parts) > 2 else parts)
CheckpointWriter.snapshot_due = lambda *_: False
main()
"""


def test_ids_differ_between_groups_and_topics(rng):
    records, ids = fleet(rng, 400, spikes={300}), []
    for origin in (Origin("t", "cpu"), Origin("t", "ms"), Origin("u", "cpu")):
        run = replay(records, pipeline=Pipeline.new(Settings(key="host"), origin), flag=True)
        ids += [message.id for message in (*run.alerts, *run.flagged)] + [page.incident for page in run.pages]
    assert len(set(ids)) == len(ids) >= 12


def test_an_incident_that_an_earlier_release_opened_after_its_last_snapshot_keeps_its_id(rng, group, tmp_path):
    records = fleet(rng, 500, spikes={399})
    group.send(records[: 400 * HOSTS])
    with background(tmp_path / "log", "-c", WITH_OLD_IDS, *group.command(), command=sys.executable):
        group.await_done()
    assert "after learning from" in group.drain()
    group.send(records[400 * HOSTS :])
    group.drain()
    firing, resolved = group.planted()
    assert (resolved["incident"], resolved["reason"]) == (firing["incident"], "recovered")
    same_origin = Pipeline.new(Settings(key="host"), Origin(group.topic, group.name))
    assert firing["incident"] not in [alert.incident for alert in replay(records, pipeline=same_origin).alerts]


def test_brokers_that_begin_to_give_topic_ids_are_no_recreated_topic(group, monkeypatch):
    group.send([])
    job, describe = Job.from_flags(group.topic, None, "exactly-once", settings=Settings()), group.topics.describe

    def bootstrap():
        return Bootstrap(group.topics, job, lambda _: Route.DIRECT)

    with monkeypatch.context() as before_the_upgrade:
        without_id = lambda name: SimpleNamespace(topic_id=Uuid(0, 0), partitions=describe(name).partitions)  # noqa: E731
        before_the_upgrade.setattr(group.topics, "describe", without_id)
        running = bootstrap()
        first = running.metadata()
    assert running.count_partitions(first) == 1
    assert (bootstrap().metadata().log, bootstrap().metadata().epoch) == (first.log, first.epoch)

    group.delete(group.topic)
    group.send([])
    with pytest.raises(Failure, match="deleted and created again"):
        running.count_partitions(first)
    with pytest.raises(BadSetting, match="deleted and created again"):
        bootstrap().metadata()
