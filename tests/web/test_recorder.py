import numpy as np
import pytest

from stream.formats.records import Records
from stream.telemetry import recorder as recording
from stream.telemetry import timeline, trace
from stream.telemetry.monitor import Monitor
from stream.telemetry.recorder import Recorder
from stream.telemetry.trace import FIELDS, SCORE
from stream.web.status import status_page
from tests.support.commands import isowatch, write_lines
from tests.support.faults import KEY, two_faults
from tests.support.streams import START, eventful, events, new_pipeline
from tests.test_architecture import loaded_by

FLEET = {"key": "host", "ignore": ("label",), "threshold": 9.0}


def recorded(records, batch, **settings):
    recorder, pipeline = Recorder(), new_pipeline(**settings)
    recorder.attach(0, pipeline)
    for start in range(0, len(records), batch):
        outcome = pipeline.process(Records.from_file(records[start : start + batch], start))
        recorder.record(0, outcome, outcome.alerts)
    return recorder


def test_a_trace_holds_its_keys_rows_around_the_incident_however_they_were_batched(rng):
    records = two_faults(rng)
    (still_open, ended), (_, piecemeal) = (recorded(records, batch, **FLEET).ranked for batch in (4000, 37))
    assert (still_open.fired.key, ended.resolved.reason) == (KEY, "recovered")
    points = ended.trace.points
    np.testing.assert_array_equal(points, piecemeal.trace.points)
    assert np.flatnonzero(points[:, FIELDS] == 90).tolist() == list(range(trace.BEFORE - 1, trace.BEFORE + 9))
    assert set(np.diff(points[:, 0])) == {60}
    assert points[trace.BEFORE - 1, SCORE] == pytest.approx(ended.fired.score, abs=0.01)
    assert not ended.trace.remaining


def test_a_long_incident_is_thinned_evenly_up_to_its_latest_rows(rng):
    cpu = rng.uniform(45, 55, 4000) + 900 * (np.arange(4000) >= 1000)
    (incident,) = (i for i in recorded(events(step=1, cpu=cpu), 333, threshold=9.0).ranked if i.fired.pages)
    times = incident.trace.points[trace.BEFORE :, 0] - START
    assert trace.DURING / 2 <= len(times) <= trace.DURING
    assert set(np.diff(times)) == {16}
    assert times[-1] >= 4000 - 16


def test_memory_is_bounded(rng, monkeypatch):
    monkeypatch.setattr(recording, "MOST_CELLS", 3000)
    recorder = recorded(events(cpu=rng.normal(50, 5, 12_000)), 500, budget=1 / 3600)
    assert sum(incident.fired.pages for incident in recorder.ranked) == recording.MOST_PAGES
    assert 500 <= sum(map(len, recorder.tapes[0].stretches)) <= 1000
    assert len(recorder.timeline.points) == timeline.MOST_BUCKETS
    assert recorder.timeline.points[-1, 0] > START + 11_900 * 60


def test_open_incidents_move_with_their_partition(rng):
    recorder, pipeline = Recorder(), new_pipeline(**FLEET)
    recorder.attach(0, pipeline)
    recorder.remember(0, pipeline.process(Records.from_file(two_faults(rng), 0)))
    assert not recorder.incidents
    recorder.resume(0, pipeline.tracker.firing())
    (incident,) = recorder.ranked
    assert incident.trace.points[-1, FIELDS] == 500
    recorder.release(0)
    assert not recorder.incidents
    assert not recorder.tapes


@pytest.mark.parametrize("window", [None, 120.0])
def test_every_incident_of_an_untidy_stream_can_be_shown(rng, window):
    monitor = Monitor(recorder=recorded(eventful(rng, 4000), 900, key="host", window=window, budget=1 / 7200))
    assert len(monitor.recorder.incidents) > 3
    for name in monitor.recorder.incidents:
        assert f'data-incident="{name}"'.encode() in status_page(monitor, name)


def test_a_storm_shows_its_worst_key(rng):
    cpu = rng.uniform(45, 55, (400, 30))
    cpu[390:] += 900
    records = events(step=1, host=[f"h{i}" for i in range(30)] * 400, cpu=cpu.ravel())
    monitor = Monitor(recorder=recorded(records, 500, key="host", threshold=9.0))
    page = status_page(monitor, "").decode()
    assert "30 keys failed together" in page
    assert len(monitor.recorder.incidents) < 30
    assert "The field over time" in page


@pytest.mark.parametrize(
    ("state", "headline"),
    [({"joined": True}, "Waiting"), ({"outage": "No answer."}, "Disconnected"), ({"last_beat": -1e6}, "Stalled")],
)
def test_the_headline_names_what_is_wrong(state, headline):
    monitor = Monitor()
    vars(monitor.health).update(state)
    assert f"<title>{headline} ".encode() in status_page(monitor, "")


def test_nothing_for_drawing_is_loaded_until_it_is_needed():
    assert not loaded_by("stream.cli.run, stream.cli.replay") & {"plotly", "jinja2"}


def test_a_report_cannot_overwrite_the_input(tmp_path):
    source = write_lines(tmp_path / "in.jsonl", events(cpu=[1]))
    assert "different files" in isowatch("replay", source, "--report", source, status=2).stderr
    assert source.stat().st_size
