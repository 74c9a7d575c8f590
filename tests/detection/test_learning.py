"""What must be learned, and what must not."""

import numpy as np
import pytest

from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.reference import new_pipeline
from tests.support.commands import write_lines
from tests.support.detection import at_most, paged, wandering
from tests.support.streams import events, replay


@pytest.mark.parametrize("length", [1, 200])
def test_attacks_do_not_teach_it_to_accept_the_next(rng, length):
    v, starts = rng.normal(5000, 100, 12_000), (2000, 4500, 7000, 9500)
    for start in starts:
        v[start : start + length] += 3000
    run = replay(events(1, v=v))
    assert run.paged_at == list(starts)
    assert {run.ending(page).reason for page in run.pages} == {"recovered"}
    assert run.anomalous.sum() == pytest.approx(4 * length, abs=4)


@pytest.mark.parametrize("place", [0, 33, 40, 100, 1000])
@pytest.mark.parametrize("key", [None, "host"])
def test_one_absurd_value_does_not_blind_it(rng, place, key):
    v = rng.normal(10, 1, 3000)
    v[place], v[2500] = 1e30, 25
    run = replay(events(host=["a"] * 3000, v=v), key=key)
    assert paged(run, 2500).fields[0].expected == pytest.approx(10, abs=1)
    at_most(run, 3)


@pytest.mark.parametrize("step", [1, 60, 3600])
@pytest.mark.parametrize("key", [None, "host"])
def test_a_lasting_change_pages_once_and_becomes_normal(rng, step, key):
    v = rng.normal(np.repeat([10, 50], [2000, 7000]), 1)
    v[8500] = 70
    run = replay(events(step, host=["a"] * 9000, v=v), key=key)
    assert run.ending(paged(run, 2000)).reason == "new_normal"
    paged(run, 8500)
    assert len([offset for offset in run.paged_at if 2000 <= offset < 3000 or step < 3600]) <= 2


def test_a_key_that_fails_does_not_excuse_the_next(rng):
    hosts, v = np.arange(40_000) % 100, rng.normal(50, 2, 40_000)
    spikes = np.arange(8001, 40_000, 3003)
    v[spikes] += 40
    assert replay(events(1, host=hosts, v=v), key="host").paged_at == spikes.tolist()


def test_a_new_or_sparse_key_borrows_from_its_peers(rng):
    cards, amount = rng.integers(0, 1500, 6000), rng.normal(30, 4, 6000)
    cards[[4000, 5000, 5500]], amount[[4000, 5500]] = (9998, 9999, 9999), 100
    run = replay(events(10, card=cards, amount=amount), key="card")
    assert [(page.source.offset, page.key) for page in run.pages] == [(4000, "9998"), (5500, "9999")]


def test_a_key_whose_first_value_is_absurd_recovers(rng):
    hosts, v = np.arange(8000) % 10, rng.normal(50, 2, 8000)
    hosts[4000::10] = 10
    v[4000], v[7000] = 1e9, 90
    run = replay(events(6, host=hosts, v=v), key="host", silence=False)
    assert run.ending(paged(run, 4000)).reason == "recovered"
    paged(run, 7000)


def test_under_a_reference_slow_wear_never_becomes_normal(rng, tmp_path):
    days = np.arange(60 * 144) / 144
    worn = events(600, vibration=rng.normal(2 * 1.01**days, 0.1))
    adapting = replay(worn)
    at_most(adapting, 2)
    assert not adapting.anomalous[-144:].any()

    good = write_lines(tmp_path / "good.jsonl", events(600, vibration=rng.normal(2, 0.1, 3000)))
    run = replay(worn, pipeline=new_pipeline(Settings(reference=str(good)), Origin("bearing", "test")))
    assert 1 < days[run.paged_at[0]] < 20
    assert run.pages[0].fields[0].expected == pytest.approx(2, abs=0.02)
    assert run.anomalous[-144:].all()
    assert run.alerts[-1].status == "firing"


def test_a_lone_series_can_page_by_agreement(rng):
    v = wandering(rng, 3001, memory=0.6)
    v[3000] = 15
    paged(replay(events(300, v=v), agree=2), 3000)
