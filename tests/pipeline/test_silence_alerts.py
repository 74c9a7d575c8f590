import numpy as np
import pytest

from stream.pipeline import eviction
from tests.support.streams import replay, timed

HOURS = 4 * 3600


def shops(rng, down):
    seconds = np.sort(rng.uniform(0, HOURS, 2 * HOURS))
    shop = rng.choice(["a", "b"], len(seconds))
    up = ~down(seconds, shop)
    return seconds[up], timed(seconds[up], shop=shop[up], ms=rng.normal(80, 5, up.sum()))


@pytest.mark.parametrize("start", [12_000, 12_003, 12_020, 12_045])
@pytest.mark.parametrize("windows", [{}, {"window": 60.0}, {"window": 180.0, "step": 60.0}], ids=str)
def test_an_outage_is_one_incident_raised_while_it_lasts(rng, start, windows):
    seconds, records = shops(rng, lambda t, shop: (shop == "a") & (t > start) & (t < start + 1250))
    run = replay(records, key="shop", **windows)
    (page,) = [page for page in run.pages if seconds[page.source.offset] > start]
    assert (page.kind, page.key) == ("silence", "a")
    assert seconds[page.source.offset] < start + 200
    assert seconds[run.ending(page).source.offset] == pytest.approx(start + 1250, abs=20)


def test_it_can_be_turned_off_or_made_patient(rng):
    _, records = shops(rng, lambda t, shop: (shop == "a") & (t > 12_000) & (t < 13_000))
    for settings in ({"silence": False}, {"least_silence": 1200.0}):
        assert "silence" not in {alert.kind for alert in replay(records, key="shop", **settings).alerts}


@pytest.mark.parametrize("window", [None, 60.0])
def test_a_gap_in_the_whole_topic_is_blamed_on_no_key(rng, window):
    seconds, records = shops(rng, lambda t, _: (t > 12_010) & (t < 13_010))
    assert not [
        p for p in replay(records, key="shop", window=window).pages if 12_000 < seconds[p.source.offset] < 13_200
    ]


def test_an_evicted_keys_incidents_expire(rng, monkeypatch):
    monkeypatch.setattr(eviction, "MOST_KEYS", 20)
    monkeypatch.setattr(eviction, "EVICTION_ROWS", 3000)
    hosts = np.r_[np.arange(2000) % 2, np.ones(900, int), np.arange(2, 102)]
    v = rng.normal(0, 1, 3000) + 100 * (np.arange(3000) == 1998)
    run = replay(timed(range(3000), host=hosts, v=v), key="host")
    endings = [(page.kind, run.ending(page).reason) for page in run.pages if page.key == "0"]
    assert endings == [("outlier", "expired"), ("silence", "expired")]
    assert run.total("evicted") == 102 - len(run.pipeline.keys) > 80
