"""State that a release has stored opens whole. The score may change between releases; what was learned may not."""

import gzip
import hashlib
from pathlib import Path

import msgspec
import numpy as np
import pytest

from stream.alerts.message import Alert
from stream.config.settings import Settings, shape_of
from stream.formats.records import Records
from stream.kafka.job import Job
from stream.kafka.resume import Past, resume
from stream.kafka.state.format import decode
from stream.kafka.state.metadata import GroupMetadata
from stream.kafka.state.store import Stored
from tests.state.cases import CASES
from tests.state.write_fixtures import FOLDER, fixture, outputs
from tests.support.groups import HOSTS, fleet
from tests.support.streams import replay

FIRST = Path(__file__).parents[1] / "kafka" / "states" / "topic-1.pipeline-1.msgpack.gz"
MINUTES = 500  # of the fleet in that file; a spike near their end left an incident open


def resumed(records, settings, offset):
    metadata = decode(records["charter"], GroupMetadata)
    start = resume(Job("events", "test", settings, "alerts", "dead"), metadata, 0, Stored(records), 0, offset)
    assert (start.past, start.position) == (Past.REPLAYED, offset)
    start.pipeline.adopt(settings)
    return start


def continued(packed):
    """What the stored pipeline gives after a restore, and what it gave with none."""
    stored = msgspec.msgpack.decode(packed)
    settings = msgspec.convert(stored["settings"], Settings)
    assert shape_of(decode(stored["records"]["charter"], GroupMetadata).shape) == settings.shape
    pipeline = resumed(stored["records"], settings, stored["offset"]).pipeline
    got = outputs(pipeline.process(Records.from_file(stored["after"], stored["offset"])))
    return got, stored | {"alerts": msgspec.convert(stored["alerts"], list[Alert])}


@pytest.mark.parametrize("make", CASES, ids=lambda make: make.__name__)
def test_this_release_goes_on_exactly(make):
    got, expected = continued(fixture(make(np.random.default_rng(0))))
    assert (got["alerts"], got["windows"]) == (expected["alerts"], expected["windows"])
    np.testing.assert_array_equal(got["scores"], expected["scores"])


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_an_earlier_release_goes_on_with_what_it_had_learned(path):
    got, expected = continued(gzip.decompress(path.read_bytes()))
    assert got["windows"] == expected["windows"]
    assert np.isnan(got["scores"]).sum() <= np.isnan(expected["scores"]).sum()  # no second warm-up

    pages, paged = ([alert for alert in run["alerts"] if alert.pages] for run in (got, expected))
    if "reference" in path.name:  # slow wear may cross the threshold more than once
        del pages[1:]
    assert [(page.kind, page.key) for page in pages] == [(page.kind, page.key) for page in paged]
    for page, old in zip(pages, paged, strict=True):
        blamed = {field.name: field for field in old.fields}[page.fields[0].name]
        before = (blamed.value - page.fields[0].value) * (
            page.fields[0].pattern == "increase"
        )  # a counter was told as its total
        assert blamed.low <= before + page.fields[0].expected <= blamed.high
        assert page.source.offset == old.source.offset or "reference" in path.name  # slow wear has no one moment

    opened = {alert.incident for alert in expected["alerts"] if alert.status == "firing"}
    were_open = {alert.incident for alert in expected["alerts"]} - opened
    assert were_open <= {alert.incident for alert in got["alerts"] if alert.reason == "recovered"}


@pytest.mark.parametrize(
    ("mode", "settings"), [("events", {"key": "host"}), ("windows", {"key": "host", "window": 60.0, "grace": 0.0})]
)
def test_the_first_fixture_opens_and_scores_as_a_pipeline_that_never_stopped(rng, mode, settings):
    assert hashlib.sha256(FIRST.read_bytes()).hexdigest().startswith("9b4e96b4ed9518f8")
    records, end = msgspec.msgpack.decode(gzip.decompress(FIRST.read_bytes()))[mode], MINUTES * HOSTS
    start = resumed(records, Settings(**settings), end)
    assert [tick.offset for tick in start.commands if tick.time] == [end]
    (still_open,) = start.incidents.latest.values()

    later = fleet(rng, 300, spikes={MINUTES + 10}, first=MINUTES)
    got = outputs(start.pipeline.process(Records.from_file(later, end)))
    (page,) = (alert for alert in got["alerts"] if alert.pages)
    assert (page.key, page.fields[0].expected) == (f"h{(MINUTES + 10) % HOSTS}", pytest.approx(40, abs=1.5))
    assert (still_open.incident, "recovered") in [(alert.incident, alert.reason) for alert in got["alerts"]]

    unbroken = replay(fleet(np.random.default_rng(0), MINUTES, spikes={MINUTES - 3}), **settings).pipeline
    scores = outputs(unbroken.process(Records.from_file(later, end)))["scores"]
    assert np.corrcoef(np.argsort(np.argsort([got["scores"], scores])))[0, 1] > 0.8
    assert np.quantile(got["scores"], [0.5, 0.99]) == pytest.approx(np.quantile(scores, [0.5, 0.99]), abs=1)
