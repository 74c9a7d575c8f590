import json

import numpy as np
import pytest

from tests.support.streams import START, events, replay


def test_a_thousand_anomalous_events_are_one_incident(rng):
    cpu = rng.normal(40, 2, 6000)
    cpu[3000:4000] += 50
    run = replay(events(1, cpu=cpu, disk=rng.normal(5, 1, 6000)))
    firing, resolved = [alert for alert in run.alerts if alert.kind == "outlier"]
    assert run.anomalous[3000:4000].all()
    assert (firing.status, firing.source.offset) == ("firing", 3000)
    assert (resolved.status, resolved.reason, resolved.incident) == ("resolved", "recovered", firing.incident)
    assert resolved.id != firing.id
    blamed = firing.fields[0]
    assert (blamed.name, blamed.value) == ("cpu", cpu[3000])
    assert blamed.low < blamed.expected == pytest.approx(40, abs=1)
    assert blamed.share > 0.9


def test_an_incident_fires_again_only_when_clearly_worse(rng):
    v = rng.normal(0, 1, 4000)
    v[3000:3020] = [13] * 2 + [1e6, 2e6] * 9
    run = replay(events(v=v))
    assert [(page.source.offset, page.severity) for page in run.pages] == [(3000, "warning"), (3002, "critical")]
    assert run.ending(run.pages[0]).severity == "critical"


def test_the_incident_of_a_key_that_is_gone_expires(rng):
    records = events(host=["a"] * 4000, v=rng.normal(0, 1, 4000))
    records[1000] = json.dumps({"timestamp": START + 60_000, "host": "b", "v": 1000}).encode()
    run = replay(records, key="host")
    assert run.paged_at == [1000]
    assert (run.ending(run.pages[0]).reason, run.ending(run.pages[0]).key) == ("expired", "b")


def test_kept_fields_are_copied_and_not_scored(rng):
    v, reference = rng.normal(0, 1, 1000), rng.normal(0, 1, 1000)
    v[900], reference[800] = 100, 100
    (page,) = replay(events(v=v, reference=reference), keep=("reference",)).pages
    assert page.kept == {"reference": reference[900]}


def test_each_key_is_held_against_its_own_level(rng):
    hosts = np.arange(6000) % 20
    rate = (10 + 50 * hosts) * rng.normal(1, 0.03, 6000)
    rate[5001] = 300
    run = replay(events(1, host=hosts, rate=rate), key="host")
    assert [(page.key, page.source.offset) for page in run.pages] == [("1", 5001)]
