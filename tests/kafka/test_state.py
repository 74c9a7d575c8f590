"""The stored format, with no broker."""

import gzip
from threading import Event
from unittest.mock import Mock

import msgspec
import pytest
from msgspec.structs import replace

from stream.config.settings import Settings
from stream.formats.records import Records
from stream.kafka.job import Job
from stream.kafka.resume import Past, resume
from stream.kafka.state import checkpoints
from stream.kafka.state.format import Checkpoint, Tick, Unusable, decode, encode
from stream.kafka.state.incidents import OpenIncidents
from stream.kafka.state.metadata import GroupMetadata
from stream.kafka.state.store import MemoryStore, Stored
from stream.pipeline.pipeline import Pipeline
from tests.kafka import state_fixture
from tests.kafka.state_fixture import MINUTES
from tests.support.groups import HOSTS, fleet
from tests.support.streams import replay


@pytest.mark.parametrize(
    "path", sorted({*state_fixture.FOLDER.iterdir(), state_fixture.current()}), ids=lambda path: path.name
)
@pytest.mark.parametrize("mode", state_fixture.SETTINGS)
def test_every_released_format_opens_and_goes_on(rng, path, mode):
    records, end = msgspec.msgpack.decode(gzip.decompress(path.read_bytes()))[mode], MINUTES * HOSTS
    job = Job("events", "test", Settings(**state_fixture.SETTINGS[mode]), "alerts", "dead")
    start = resume(job, decode(records["charter"], GroupMetadata), 0, Stored(records), 0, end)
    assert (start.past, start.position, [tick.offset for tick in start.ticks]) == (Past.REPLAYED, end, [end])
    (still_open,) = start.incidents.latest.values()

    later = fleet(rng, 300, spikes={MINUTES + 10}, first=MINUTES)
    alerts = start.pipeline.process(Records.from_file(later, end)).alerts
    assert [alert.key for alert in alerts if alert.pages] == [f"h{(MINUTES + 10) % HOSTS}"]
    assert (still_open.incident, "recovered") in [(alert.incident, alert.reason) for alert in alerts]


def test_a_half_written_snapshot_leaves_the_last_in_force_and_no_litter(rng, monkeypatch):
    monkeypatch.setattr(checkpoints, "CHUNK_BYTES", 10)
    monkeypatch.setattr(Pipeline, "restore", bytes)
    store = MemoryStore()

    def reopened():
        records = store.load([0], Event())[0].records
        checkpoint = checkpoints.read_checkpoint(records)
        return checkpoints.CheckpointWriter(checkpoint), checkpoints.read_pipeline(records, checkpoint.snapshot)

    log, in_force = checkpoints.CheckpointWriter(Checkpoint()), b""
    for offset in range(200):
        size, most = rng.integers(1, [100, 10]) if offset < 199 else (100, 10)
        saved = rng.bytes(size)
        store.writes(0, [log.tick(Tick(offset, 0.0))])
        log.snapshot(Mock(save=Mock(return_value=saved)), offset)
        chunks, stale = log.next_chunks(most)
        store.writes(0, [*chunks, log.advance(offset), *stale])
        in_force = saved if len(saved) <= 10 * most else in_force
        log, found = reopened()
        assert found == in_force
    assert len(store.records[0]) == 10 + 1


def test_any_changed_bit_is_noticed():
    value = encode(Checkpoint(epoch=3, offset=17))
    for bit in range(8 * len(value)):
        with pytest.raises(Unusable):
            decode((int.from_bytes(value) ^ 1 << bit).to_bytes(len(value)), Checkpoint)


def test_what_was_published_overrides_a_replay_that_differs(rng):
    firing, resolved = replay(fleet(rng, 700, spikes={400}), key="host").alerts
    incidents = OpenIncidents({})
    assert incidents.admit(resolved) == ([], [])  # of an incident that subscribers never heard of

    worse = replace(firing, id=resolved.id)  # a message that the replay does not find, so it uses the id again
    incidents = OpenIncidents(dict(incidents.admit(worse)[1]))
    assert incidents.abandoned([firing]) == []
    assert [(alert.status, alert.reason) for alert in incidents.abandoned([])] == [("resolved", "expired")]
    (ending,), _ = incidents.admit(resolved)
    assert ending.status == "resolved"
    assert ending.id not in (firing.id, worse.id)


@pytest.mark.parametrize(
    ("work", "save_seconds", "behind", "due"),
    [
        (1.0, 0.01, False, False),
        (3.0, 0.01, True, True),
        (3.0, 0.2, False, True),  # so that a crash leaves only a few seconds to replay
        (3.0, 0.2, True, False),
        (13.0, 0.2, True, True),
    ],
)
def test_a_costly_snapshot_is_put_off_only_while_there_is_a_backlog(work, save_seconds, behind, due):
    log = checkpoints.CheckpointWriter(Checkpoint())
    log.work, log.save_seconds = work, save_seconds
    assert log.snapshot_due(1, behind) == due
