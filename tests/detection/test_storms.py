import numpy as np

from stream.state import snapshot
from tests.support.streams import events, replay


def outage(rng, failing):
    hosts, v = np.arange(30_000) % 100, rng.normal(50, 2, 30_000)
    v[20_000:23_000] += (100 + hosts[20_000:23_000]) * (hosts[20_000:23_000] < failing)
    return events(0.1, host=hosts, v=v)


def test_keys_that_fail_together_are_one_storm(rng):
    run = replay(outage(rng, 60), key="host")
    first, second, storm = run.pages
    assert (first.key, second.key, storm.key) == ("0", "1", None)
    assert storm.storm.keys == 60
    assert min(map(int, storm.storm.worst)) > 30
    assert storm.summary.startswith(f"60 keys failed together. The worst is {storm.storm.worst[0]}: v is")
    assert sum(alert.opens and alert.severity == "info" and alert.kind == "outlier" for alert in run.alerts) == 58
    assert run.ending(storm) == run.alerts[-1]


def test_two_keys_are_no_storm(rng):
    assert [page.key for page in replay(outage(rng, 2), key="host").pages] == ["0", "1"]


def test_a_storm_does_not_depend_on_batching_or_restoring(rng):
    records, cuts = outage(rng, 60), range(19_990, 20_400, 37)
    again = replay(records, cuts, lambda pipeline: snapshot.restore(snapshot.save(pipeline)), key="host")
    assert again.alerts == replay(records, key="host").alerts


def test_a_storm_is_told_even_if_the_topic_then_falls_silent(rng):
    pipeline = replay(outage(rng, 60)[:20_060], key="host", silence=False).pipeline
    (storm,) = pipeline.tick(20_060, pipeline.due).alerts
    assert storm.storm.keys == 60


def test_a_slow_storm_is_told_after_its_third_key_in_any_batching(rng):
    v = rng.normal(50, 2, 21_000)
    v[[20_000, 20_151, 20_302]] += 60  # each within two reports of the last, but not of the first
    records = events(0.1, host=np.arange(21_000) % 100, v=v)
    whole = replay(records, key="host")
    assert whole.paged_at == [20_000, 20_151, 20_303]
    assert replay(records, range(19_990, 20_400, 7), key="host").alerts == whole.alerts
