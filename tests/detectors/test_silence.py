import numpy as np
import pytest

from detectors.arrays import DAY, HOUR
from detectors.incidents.silence import Silence, Transition


def turns(*keys, paging=True):
    """For each key's times, and a steady one's that keeps the partition alive: the time, key and kind of each turn."""
    keys = (*keys, np.arange(0, max(times[-1] for times in keys), 20))
    times = np.concatenate(keys)
    order = np.argsort(times, kind="stable")
    times, slots = times[order], np.repeat(np.arange(len(keys)), list(map(len, keys)))[order]
    heard = Silence().listen(times, times, slots + 1, 60.0, paging=paging).turns
    return [(times[turn["row"]], turn["slot"] - 1, turn["turn"]) for turn in heard]


def pages(*keys):
    return [(time, key) for time, key, turn in turns(*keys) if turn == Transition.STOPPED]


def poisson(rng, gap, seconds):
    return np.sort(rng.uniform(0, seconds, rng.poisson(seconds / gap)))


def without(times, start, length):
    return times[(times < start) | (times >= start + length)]


def thinned(rng, times, share):
    return times[rng.random(len(times)) < share(times)]


def office(times):
    return (times % DAY >= 8 * HOUR) & (times % DAY < 18 * HOUR)


def test_a_dead_sensor_pages_within_a_few_beats_and_resolves_on_return():
    beats = np.arange(0, DAY, 60)
    (stopped, key, _), returned = turns(beats, without(beats, 10 * HOUR, 2 * HOUR), beats)
    assert (key, returned) == (1, (12 * HOUR, 1, Transition.RETURNED))
    assert 10 * HOUR < stopped <= 10 * HOUR + 480
    assert not turns(beats, without(beats, 10 * HOUR, 2 * HOUR), paging=False)


def test_one_outage_does_not_hide_the_next(rng):
    starts = np.array([3, 4, 9, 15]) * HOUR
    times = poisson(rng, 1, DAY)
    for start in starts:
        times = without(times, start, 1200)
    np.testing.assert_allclose([time for time, _ in pages(times)], starts + 150, atol=150)


def test_a_key_that_never_returns_expires():
    assert [turn for *_, turn in turns(np.arange(0, DAY, 60), np.arange(0, 9 * DAY, 60))] == [
        Transition.STOPPED,
        Transition.EXPIRED,
    ]


def test_thousands_of_keys_at_any_pace_are_quiet_and_a_dead_one_still_pages(rng):
    keys = [poisson(rng, gap, 3 * DAY) for gap in np.geomspace(30, 2 * DAY, 3000)]
    keys = [without(np.arange(0, 3 * DAY, 30), 2.5 * DAY, DAY), *filter(len, keys)]
    ((time, key),) = pages(*keys)
    assert (key, time) == (0, pytest.approx(2.5 * DAY, abs=900))


@pytest.mark.parametrize(
    "key",
    [
        lambda rng: thinned(rng, np.arange(0, 4 * DAY, 120), lambda _: 0.95),
        lambda rng: (np.arange(0, 4 * DAY, 3600)[:, None] + np.arange(50) / 10).ravel() + rng.uniform(0, 3600),
        lambda rng: thinned(rng, poisson(rng, 60, 4 * DAY), lambda t: 0.55 + 0.45 * np.sin(2 * np.pi * t / DAY)),
    ],
    ids=["lossy", "hourly batches", "daily wave"],
)
def test_a_fleet_with_such_habits_is_quiet(rng, key):
    assert not pages(*(key(rng) for _ in range(500)))


@pytest.mark.parametrize(
    "key",
    [
        lambda rng: (gaps := rng.lognormal(3, 1.5, 8000).cumsum())[gaps < 4 * DAY],
        lambda rng: rng.uniform(0, 4 * DAY) + poisson(rng, 1, 60 + rng.exponential(900)),
        lambda rng: thinned(rng, poisson(rng, 30, 4 * DAY), lambda t: np.where(office(t), 1, 0.02)),
    ],
    ids=["heavy tails", "sessions", "quiet nights"],
)
def test_a_fleet_that_often_pauses_soon_stops_paging(rng, key):
    found = pages(*(key(rng) for _ in range(500)))
    assert len(found) <= 6
    assert not [time for time, _ in found if time > 2 * DAY]


def test_nights_and_weekends_page_once_and_an_outage_at_noon_still_does(rng):
    times = thinned(rng, poisson(rng, 5, 25 * DAY), lambda t: office(t) & (t % (7 * DAY) < 5 * DAY))
    night, weekend, outage = (time for time, _ in pages(without(times, 23.5 * DAY, 2 * HOUR)))
    assert (night // DAY, weekend // DAY) == (0, 5)
    assert outage == pytest.approx(23.5 * DAY, abs=900)


def test_keys_that_stop_together_page_once(rng):
    keys = [without(np.arange(rng.uniform(0, 60), DAY, 60), 20 * HOUR, HOUR * (i < 20)) for i in range(200)]
    kinds = [turn for *_, turn in turns(*keys)]
    assert [kinds.count(turn) for turn in Transition] == [1, 19, 20, 0]
