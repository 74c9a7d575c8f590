from contextlib import closing

import pytest

from tests.support.groups import Group
from tests.support.proxy import Proxy


@pytest.fixture
def group(brokers, topic, tmp_path):
    return Group(brokers, topic, tmp_path)


@pytest.fixture
def proxy(node):
    with closing(Proxy(node)) as running:
        yield running
