import os
import uuid

import numpy as np
import pytest

from deploy.kafka import local


@pytest.fixture
def seed():
    return int(os.environ.get("SEED", "1"))


@pytest.fixture
def rng(seed):
    return np.random.default_rng(seed)


@pytest.fixture(scope="session")
def kafka_tools():
    if reason := local.missing_tools():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def node(kafka_tools):
    """A real Kafka node. Clients that come through a proxy on its `proxy_port` are told to go on doing so."""
    port, behind_proxy, proxy = (local.free_port() for _ in range(3))
    listeners = {
        "listeners": f"PLAINTEXT://127.0.0.1:{port},PROXIED://127.0.0.1:{behind_proxy},CONTROLLER://127.0.0.1:{{controller}}",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port},PROXIED://127.0.0.1:{proxy}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT",
    }
    with local.running(port, settings=local.IMPATIENT | listeners, brief=True) as (node,):
        node.proxy_port, node.behind_proxy = proxy, behind_proxy
        yield node


@pytest.fixture(scope="session")
def brokers(node):
    return node.address


@pytest.fixture
def topic():
    return f"events-{uuid.uuid4().hex[:8]}"
