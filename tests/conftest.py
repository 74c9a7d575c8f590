import os
import uuid

import numpy as np
import pytest

from deploy.kafka import local


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("SEED", "1")))


@pytest.fixture(scope="session")
def brokers():
    """A real Kafka node."""
    if reason := local.missing_tools():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    port = local.free_port()
    with local.running(port):
        yield f"127.0.0.1:{port}"


@pytest.fixture
def topic():
    return f"events-{uuid.uuid4().hex[:8]}"
