"""The isowatch command without durability, to compare with: no snapshots, no state and no transactions."""

import sys

from stream.cli import main
from stream.kafka.state.checkpoints import CheckpointWriter
from stream.kafka.state.store import KafkaStore

CheckpointWriter.snapshot_due = lambda *_: False  # type: ignore[method-assign]
KafkaStore.writes = lambda *_: []  # type: ignore[method-assign]
sys.argv += ["--delivery", "at-least-once"]
main()
