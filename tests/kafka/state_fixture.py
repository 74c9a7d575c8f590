"""Writes the stored state of the current format, for later releases to open: python -m tests.kafka.state_fixture

A released format's file is never written again. Raise the format's number instead, and keep reading the old one.
"""

import gzip
from pathlib import Path

import msgspec
import numpy as np

from stream.kafka.state.checkpoints import CheckpointWriter
from stream.kafka.state.format import FORMAT, Checkpoint, Tick, encode
from stream.kafka.state.incidents import OpenIncidents
from stream.kafka.state.metadata import GroupMetadata
from stream.state import snapshot
from tests.support.groups import fleet
from tests.support.streams import replay

FOLDER = Path(__file__).with_name("states")
MINUTES = 500  # of events; a spike near their end leaves an incident open
SETTINGS = {"events": {"key": "host"}, "windows": {"key": "host", "window": 60.0, "grace": 0.0}}


def current() -> Path:
    return FOLDER / f"topic-{FORMAT}.pipeline-{snapshot.FORMAT}.msgpack.gz"


def stored(settings):
    records = fleet(np.random.default_rng(0), MINUTES, spikes={MINUTES - 3})
    pipeline, journal = replay(records, **settings).pipeline, CheckpointWriter(Checkpoint(epoch=1, log="fixture"))
    journal.snapshot(pipeline, len(records))
    changes = [change for alert in pipeline.ledger.firing() for change in OpenIncidents({}).admit(alert)[1]]
    changes += [journal.tick(Tick(len(records), pipeline.now + 1)), *journal.next_chunks(1000)[0]]
    charter = GroupMetadata(log="fixture", group="test", topic="events", partitions=1, starts=[0])
    return dict([*changes, journal.advance(len(records)), ("charter", encode(charter))])


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    states = {name: stored(settings) for name, settings in SETTINGS.items()}
    current().write_bytes(gzip.compress(msgspec.msgpack.encode(states), mtime=0))
    print(current())
