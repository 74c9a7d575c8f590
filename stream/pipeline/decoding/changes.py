"""Takes the events out of Kafka Connect's and Debezium's envelopes."""

from dataclasses import replace

import numpy as np

from stream.config.settings import Settings
from stream.formats import connect
from stream.formats.records import Document, Records
from stream.formats.values import Unreadable

MEMBERS = {"op", "before", "source", "transaction", "ts_ms"}  # of a change event, which become fields if they are named


def unwrap(records: Records, settings: Settings) -> Records:
    """Only inserts and the snapshot are events, unless a condition on `op` chooses for itself."""
    named = (*settings.key_fields, *settings.fields, *settings.keep, *settings.inputs, settings.time or "")
    extras = sorted(MEMBERS & {name.partition(".")[0] for name in named})
    every_op = "op" in settings.inputs
    events: list[Document] = [None] * len(records.values)
    faults, skipped, silent = dict(records.faults), set(), np.zeros(len(events), bool)
    for place, (offset, record) in enumerate(zip(records.offsets.tolist(), records.values, strict=True)):
        try:
            change = None if record is None or offset in faults else connect.read(record, extras)
        except Unreadable as error:
            faults[offset] = error.reason
            continue
        if change and (every_op or change.op in (connect.INSERT, connect.SNAPSHOT)):
            events[place], silent[place] = change.event, change.op == connect.SNAPSHOT
        elif change:
            skipped.add(offset)
    originals = records.originals or records.values
    return replace(
        records, values=events, decoded=True, faults=faults, originals=originals, skipped=skipped, silent=silent
    )
