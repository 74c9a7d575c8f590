"""Reading state back, and handing partitions over."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from threading import Event

import pytest
from confluent_kafka import TopicPartition

from stream.config.settings import Settings
from stream.kafka.bootstrap import Bootstrap
from stream.kafka.cluster import Cluster
from stream.kafka.feed import Feed
from stream.kafka.job import Job
from stream.kafka.member import Member
from stream.kafka.publisher import Result, Transactional
from stream.kafka.state.metadata import Route
from stream.kafka.state.store import KafkaStore
from stream.kafka.worker import Worker
from stream.telemetry.monitor import Monitor
from tests.support.commands import eventually, isowatch, json_lines
from tests.support.groups import fleet, nameless, replayed
from tests.support.kafka import read_all


@pytest.fixture
def store(group):
    group.send([])
    group.topics.ensure(
        group.state_topic, 2, {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    )
    return KafkaStore(group.cluster, group.name, group.topic, group.state_topic, 2)


def begun(group, store, name, value):
    producer = group.cluster.producer(fixed={"transactional.id": group.name + name, "transaction.timeout.ms": 60_000})
    producer.init_transactions()
    producer.begin_transaction()
    (write,) = store.writes(0, [("key", value)])
    producer.produce(write.topic, write.value, write.key, write.partition)
    producer.flush()
    return producer


def loaded(store):
    return store.load([0], Event())[0].records


@contextmanager
def threaded_worker(group, client_settings=None, wrap_store=lambda store: store, wrap_publisher=lambda each: each):
    """Yields its monitor."""
    job = Job.from_flags(
        group.topic, None, "exactly-once", "beginning", settings=Settings(key="host"), no_idle_ticks=True
    )
    cluster, monitor, stop = Cluster(group.brokers, client_settings or {}), Monitor(), Event()
    metadata = Bootstrap(group.topics, job, lambda _: Route.DIRECT).metadata()
    store = wrap_store(KafkaStore(cluster, job.group, job.topic, job.state_topic, metadata.state_partitions))
    publisher, join = wrap_publisher(Transactional(cluster, job.group)), partial(Member, cluster, job.group, job.topic)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(Worker(Feed(cluster, job, metadata), store, publisher, join, monitor).run, stop)
        try:
            yield monitor
        finally:
            stop.set()
        running.result()


def assert_as_replayed(group):
    expected = json_lines(
        isowatch("replay", "--brokers", group.brokers, "--topic", group.topic, "--key", "host").stdout
    )
    assert len(expected) > 4
    assert sorted(nameless(group.alerts()), key=json.dumps) == sorted(nameless(expected), key=json.dumps)


def test_a_restore_reads_past_an_open_transaction(group, store):
    """evolution-gaming/kafka-flow#852, KAFKA-10167"""
    begun(group, store, "a", b"old").commit_transaction()
    dead = begun(group, store, "b", b"never committed")
    begun(group, store, "c", b"new").commit_transaction()
    with ThreadPoolExecutor() as threads:
        loading = threads.submit(loaded, store)
        with pytest.raises(TimeoutError):
            loading.result(1)
        dead.abort_transaction()
        assert loading.result() == {"key": b"new"}


def test_a_restore_does_not_begin_while_an_offset_is_in_doubt(group, store):
    producer = group.cluster.producer(fixed={"transactional.id": group.name})
    producer.init_transactions()
    producer.begin_transaction()
    with closing(group.cluster.member(group.name)) as consumer:
        producer.send_offsets_to_transaction([TopicPartition(group.topic, 0, 7)], consumer.consumer_group_metadata())
    with ThreadPoolExecutor() as threads:
        loading = threads.submit(store.load, [0], Event())
        with pytest.raises(TimeoutError):
            loading.result(2)
        producer.commit_transaction()
        assert loading.result()[0].committed.offset == 7


def test_a_restore_ends_on_any_log(group, store):
    """quixio/quix-streams#1017, LGouellec/streamiz#103"""
    assert loaded(store) == {}
    begun(group, store, "", b"aborted").abort_transaction()
    assert loaded(store) == {}
    begun(group, store, "", b"first").commit_transaction()
    assert loaded(store) == {"key": b"first"}

    def compacted():
        begun(group, store, "", b"last").commit_transaction()
        return all(message.value() == b"last" for message in read_all(group.brokers, group.state_topic))

    eventually(compacted)
    assert loaded(store) == {"key": b"last"}


def test_a_slow_restore_outlasts_the_poll_interval_and_rebalances(rng, group):
    """quixio/quix-streams#1146 and #1131, LGouellec/streamiz#331"""
    group.send(fleet(rng, 700, spikes=range(400, 700, 25)), partitions=4)
    short_poll, go_on = {"session.timeout.ms": "3000", "max.poll.interval.ms": "3000"}, Event()

    def slowed(store):
        load = store.load
        store.load = lambda *arguments: go_on.wait() and load(*arguments)
        return store

    with threaded_worker(group, short_poll, slowed) as slow:
        try:
            eventually(lambda: len(slow.health.restoring) == 4)
            began, (member,) = time.monotonic(), group.members()
            with threaded_worker(group) as peer:
                eventually(lambda: len(peer.partitions) == 2 and peer.health.ready)
            eventually(lambda: len(slow.health.restoring) == 4 and time.monotonic() - began > 9)
            assert (group.members(), slow.health.ready) == ([member], False)
        finally:
            go_on.set()
        group.await_done()
    assert_as_replayed(group)


def test_a_rolling_restart_leaves_the_other_partitions_running(rng, group):
    """evolution-gaming/kafka-flow#938, confluentinc/confluent-kafka-python#1013"""
    records = fleet(rng, 1500, spikes=range(400, 1500, 25))
    group.send(records[:6000], partitions=4)
    with threaded_worker(group) as staying:
        eventually(lambda: staying.health.ready)
        for start in (6000, 10_000, 14_000):
            with threaded_worker(group) as passing:
                for part in range(start, start + 4000, 200):  # small batches, all through the rebalance
                    group.send(records[part : part + 200])
                eventually(lambda: len(passing.partitions) == 2 and passing.health.ready)
            eventually(lambda: len(staying.partitions) == 4)
        group.await_done()
        assert staying.totals.restores == 4 + 3 * 2
    assert_as_replayed(group)


@pytest.mark.parametrize("result", [Result.REFUSED, Result.UNKNOWN])
def test_failed_commits_lose_and_repeat_nothing(rng, group, result):
    """confluentinc/confluent-kafka-python#1443"""
    records = fleet(rng, 1200, spikes=range(400, 1200, 100))

    def unreliable(publisher):
        commit, attempts = publisher.commit, iter(range(10**6))

        def sometimes(*arguments):
            attempt = next(attempts)
            if attempt % 2:
                return commit(*arguments)
            if result is Result.UNKNOWN and attempt % 4:
                commit(*arguments)
            return result

        publisher.commit = sometimes
        return publisher

    group.send([])
    with threaded_worker(group, wrap_publisher=unreliable) as monitor:
        for start in range(0, len(records), 3600):
            group.send(records[start : start + 3600])
            group.await_done()
    assert monitor.totals.commits[result.name.lower()] >= 3
    assert nameless(group.alerts()) == replayed(records)


def test_huge_keys_are_kept_and_alerted_on(rng, group):
    """littlehorse-enterprises/littlehorse#2303"""
    names = ["x" * 700_000, "y" * 700_000]  # each fits in a record, but not in one chunk, nor twice in an alert
    records = fleet(rng, 400)
    huge = [json.dumps(json.loads(records[-1]) | {"host": name, "cpu": 5000}).encode() for name in names]
    group.send(records + huge, key=lambda _: None)
    group.drain()
    assert [alert["key"] for alert in group.planted()] == ["x" * 1000, "y" * 1000]
    with threaded_worker(group) as monitor:
        eventually(lambda: monitor.health.ready)
        assert (monitor.partitions[0].keys, monitor.partitions[0].open_incidents, monitor.totals.history) == (14, 2, 0)


def test_a_topic_that_takes_no_chunk_stops_the_worker(rng, group):
    """littlehorse-enterprises/littlehorse#2303"""
    group.send([])
    with group.worker() as worker:
        eventually(lambda: worker.ready and worker.metric("isowatch_commits_total"))  # of the first snapshot
        group.configure(group.state_topic, "max.message.bytes", "2000")
        group.send(fleet(rng, 400))
        eventually(lambda: "Field roles" in worker.log.read_text())
        worker.process.terminate()  # which takes a snapshot
        assert "max.message.bytes of 1000000" in worker.failure()
    assert "has max.message.bytes=2000. Set it to 1000000" in group.drain(status=1)
