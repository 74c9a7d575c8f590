import numpy as np
import pytest

from stream.pipeline.clock import Clock
from tests.support.streams import START


@pytest.mark.parametrize("stray", [0, 4e9, np.nan])
@pytest.mark.parametrize("place", [0, 1, 50])
def test_one_wrong_time_does_not_move_it(stray, place):
    times = START + np.arange(100.0)
    times[place] = stray
    now, elapsed = Clock().advance(times)
    assert now[-1] == times[-1]
    assert 95 <= elapsed[-1] <= 99


@pytest.mark.parametrize("step", [1, 3600, 86_400])
def test_it_follows_a_real_gap(step):
    times = START + step * np.arange(100.0)
    times[50:] += 5 * 86_400
    now, elapsed = Clock().advance(times)
    assert now[53:].tolist() == times[53:].tolist()
    assert elapsed[-1] == times[-1] - times[0]
