import msgspec
import pytest

from stream.kafka.cluster import Cluster
from stream.kafka.topics import Topics
from tests.support.kafka import produce
from tests.support.servers import receiving


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def subscribe(brokers, topic):
    """The command's first words, for a new alert topic."""
    Topics(Cluster(brokers)).ensure(topic)
    return "alerts", "--brokers", brokers, "--topic", topic


@pytest.fixture
def publish(brokers, topic, subscribe):
    return lambda *alerts: produce(brokers, topic, map(msgspec.json.encode, alerts))
