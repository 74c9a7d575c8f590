"""librdkafka's built-in cluster. It speaks the real protocol, but has no disk and no real transactions."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from stream.kafka.cluster import CLIENT_LOG, Cluster

PARTITIONS = 4  # of every topic


@contextmanager
def embedded_cluster(*topics: str) -> Iterator[Cluster]:
    host = Producer({"test.mock.num.brokers": 1, "logger": CLIENT_LOG})  # the cluster lives as long as this client
    for topic in topics:
        (broker,) = host.list_topics(topic, timeout=10).brokers.values()  # asking for a topic creates it
    # Under the classic group protocol it would make the first member wait three seconds.
    yield Cluster(f"{broker.host}:{broker.port}", {"group.protocol": "consumer"})
