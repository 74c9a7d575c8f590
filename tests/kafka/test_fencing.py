"""Transactions that must not take effect, and those whose outcome is in doubt."""

import signal
import time
from contextlib import closing
from threading import Event
from unittest.mock import Mock

import pytest
from confluent_kafka import TopicPartition

from stream.kafka.cluster import Cluster
from stream.kafka.member import Member
from stream.kafka.publisher import Result, Transactional, Write
from tests.support.commands import eventually
from tests.support.groups import fleet, nameless, replayed
from tests.support.kafka import read_all
from tests.support.proxy import END_TXN


def joined(group, member=None):
    member = member or Member(group.cluster, group.name, group.topic, Mock())
    eventually(lambda: member.poll() or member.owner.assigned.called)
    return member


def commit(publisher, group, member, value):
    return publisher.commit([], [Write(group.topic, "key", value)], [TopicPartition(group.topic, 0, 1)], member)


def values(group):
    return [message.value() for message in read_all(group.brokers, group.topic)]


def test_a_frozen_worker_cannot_overwrite_its_successor(rng, group):
    """evolution-gaming/kafka-flow#732"""
    records = fleet(rng, 900, spikes={300, 500, 800})
    group.send(records[:4000])
    with group.worker() as frozen:
        group.await_done()
        frozen.process.send_signal(signal.SIGSTOP)
        group.send(records[4000:8000])
        with group.worker() as successor:
            group.await_done()
            frozen.process.send_signal(signal.SIGCONT)
            eventually(lambda: "taken from this worker" in frozen.log.read_text())
            successor.stop()
        group.send(records[8000:])
        group.await_done()
    assert len(group.pages()) == 3
    assert nameless(group.alerts()) == replayed(records)


def test_a_former_member_cannot_commit_even_state_alone(group):
    """evolution-gaming/kafka-flow#732"""
    group.send([])
    publisher = Transactional(group.cluster, group.name)
    with closing(joined(group)) as former:
        eventually(lambda: commit(publisher, group, former, b"owner") is Result.COMMITTED)
        stale = Mock(group_metadata=Mock(return_value=former.group_metadata()))
    with closing(joined(group)):
        assert commit(publisher, group, stale, b"zombie") is Result.REFUSED
    assert values(group) == [b"owner"]


def test_a_member_without_a_generation_does_not_slip_through_the_brokers_fence(group):
    group.send([])
    publisher = Transactional(group.cluster, group.name)
    with closing(joined(group)), closing(Member(group.cluster, group.name, group.topic, Mock())) as outsider:
        outsider.consumer.close()
        outsider.consumer = group.cluster.member(group.name)  # its metadata is what an evicted one can be left with
        unchecked = Mock(group_metadata=outsider.consumer.consumer_group_metadata)
        eventually(lambda: commit(publisher, group, unchecked, b"the broker takes it") is Result.COMMITTED)
        assert commit(publisher, group, outsider, b"we do not send it") is Result.REFUSED
    assert values(group) == [b"the broker takes it"]


@pytest.mark.parametrize(
    "settings", [{}, {"log.connection.close": "false", "log_level": "0", "delivery.timeout.ms": "120000"}], ids=str
)
def test_a_late_commit_request_cannot_end_the_next_transaction(group, proxy, monkeypatch, settings):
    """confluentinc/librdkafka#5423"""
    group.send([])
    held, publisher = [], Transactional(Cluster(proxy.address, settings), group.name)
    produce = publisher._produce

    def hold_the_first_commit(api, request, broker):
        return api == END_TXN and not held and not held.append((request, broker))

    def produce_then_let_it_arrive(producer, writes):
        produce(producer, writes)
        producer.flush()
        request, broker = held.pop()
        broker.sendall(request)
        time.sleep(0.5)  # for it to do its harm, if it can

    proxy.meddle = hold_the_first_commit
    with closing(joined(group)) as member:
        eventually(lambda: commit(publisher, group, member, b"committed") is Result.COMMITTED)
        stale = Mock(group_metadata=Mock(return_value=member.group_metadata()))
    proxy.meddle = lambda *_: False
    monkeypatch.setattr(publisher, "_produce", produce_then_let_it_arrive)
    with closing(joined(group)):
        eventually(lambda: commit(publisher, group, stale, b"refused") and not held)
    assert values(group) == [b"committed"]


@pytest.mark.parametrize("arrives", [False, True])
def test_a_commit_cut_off_for_longer_than_its_timeout_is_settled_either_way(rng, group, proxy, arrives):
    """confluentinc/librdkafka#3297"""
    records = fleet(rng, 600, spikes={300, 400, 500})
    group.send(records[:4000])
    cut = Event()

    def cut_at_the_commit(api, request, broker):
        if api == END_TXN and not cut.is_set():
            cut.set()
            if arrives:
                broker.sendall(request)
        return cut.is_set()

    with group.worker("--brokers", proxy.address) as worker:
        group.await_done()
        proxy.meddle = cut_at_the_commit
        group.send(records[4000:])
        eventually(lambda: "Going back to what is committed" in worker.log.read_text())
        assert not worker.ready
        proxy.meddle = lambda *_: False
        eventually(lambda: worker.ready)
        group.await_done()
    assert len(group.pages()) == 3
    assert nameless(group.alerts()) == replayed(records)
