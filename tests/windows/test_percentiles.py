import numpy as np
import pytest

from stream.config.settings import Settings
from stream.errors import BadSetting
from stream.state import snapshot
from tests.support.streams import START, replay, timed

AGGREGATES = ("low = p1(v)", "mid = P50(v)", "high = p99(v) where side = a")


@pytest.mark.parametrize("sign", [1, -1])
def test_percentiles_are_within_one_percent_of_numpys(rng, sign):
    n = 9000
    seconds, side, key = (
        np.sort(rng.uniform(0, 900, n)),
        rng.choice(["a", "b"], n),
        rng.choice(["x", "y"], n, p=[0.99, 0.01]),
    )
    v = sign * rng.lognormal(0, 4, n) * (rng.random(n) > 0.005)
    settings = {"key": "k", "window": 90.0, "step": 30.0, "aggregates": AGGREGATES}
    records = timed(seconds, v=v, side=side, k=key)
    windows = replay(records, **settings).windows
    assert len(windows) > 50
    for (own, end), found in windows.items():
        inside = (key == own) & (START + seconds >= end - 90) & (START + seconds < end)
        chosen = v[inside & (side == "a")]
        expected = [*np.quantile(v[inside], [0.01, 0.5]), np.quantile(chosen, 0.99) if len(chosen) else np.nan]
        assert list(found.values()) == pytest.approx(expected, rel=0.01, nan_ok=True)
    split = replay(records, np.sort(rng.integers(n, size=9)), lambda p: snapshot.restore(snapshot.save(p)), **settings)
    np.testing.assert_equal(split.windows, windows)


def test_memory_follows_the_range_of_the_values_and_not_their_number(rng):
    run = replay(
        timed(np.arange(50_000) / 1000, v=rng.uniform(1, 1000, 50_000)), window=60.0, aggregates=AGGREGATES[:1]
    )
    (sketch,) = snapshot.restore(snapshot.save(run.pipeline)).windows.percentiles.values()
    assert (len(sketch.entries) < 350, sketch.counts.sum()) == (True, 50_000)


@pytest.mark.parametrize("function", ["p0", "p100", "p99.9"])
def test_only_whole_percentiles_from_1_to_99(function):
    with pytest.raises(BadSetting, match="p1 to p99"):
        Settings(window=60.0, aggregates=(f"x = {function}(v)",))
