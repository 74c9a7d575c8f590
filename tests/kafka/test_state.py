"""The stored format, with no broker."""

from threading import Event
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from stream.kafka.state import checkpoints
from stream.kafka.state.format import Checkpoint, Command, Unusable, decode, encode
from stream.kafka.state.incidents import OpenIncidents
from stream.kafka.state.store import MemoryStore
from tests.support.groups import fleet
from tests.support.streams import replay


def test_a_half_written_snapshot_leaves_the_last_in_force_and_no_litter(rng, monkeypatch):
    monkeypatch.setattr(checkpoints, "CHUNK_BYTES", 10)
    monkeypatch.setattr(checkpoints, "snapshot", Mock(save=bytes, restore=bytes))
    store = MemoryStore()

    def reopened():
        records = store.load([0], Event())[0].records
        checkpoint = checkpoints.read_checkpoint(records)
        return checkpoints.CheckpointWriter(checkpoint), checkpoints.take_pipeline(records, checkpoint.snapshot)

    log, in_force = checkpoints.CheckpointWriter(Checkpoint()), b""
    for offset in range(200):
        size, most = rng.integers(1, [100, 10]) if offset < 199 else (100, 10)
        saved = rng.bytes(size)
        store.writes(0, [log.record(Command(offset, 0.0))])
        log.snapshot(saved, offset)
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
