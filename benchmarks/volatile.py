"""The isowatch command without durability, to compare with: no snapshots, no state and no transactions."""

import sys

from stream.cli import main
from stream.kafka.state.journal import Journal
from stream.kafka.state.store import KafkaStore

Journal.snapshot_due = lambda *_: False  # type: ignore[method-assign]
KafkaStore.writes = lambda *_: []  # type: ignore[method-assign]
sys.argv += ["--delivery", "at-least-once"]
main()
