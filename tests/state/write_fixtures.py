"""Writes the stored state of a release, for every later one to open: python -m tests.state.write_fixtures NUMBER

Run it when a release changes what is stored. Files that exist are never written again.
"""

import gzip
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.formats.records import Records
from stream.kafka.state.checkpoints import CheckpointWriter
from stream.kafka.state.format import Checkpoint, encode
from stream.kafka.state.incidents import OpenIncidents
from stream.kafka.state.metadata import GroupMetadata
from stream.reference import new_pipeline
from tests.state.cases import CASES

FOLDER = Path(__file__).with_name("fixtures")


def fixture(case):
    """The state topic's records at the cut, the records after it, and what those gave with no restore."""
    with TemporaryDirectory() as folder:
        (good := Path(folder, "good.jsonl")).write_bytes(b"\n".join(case.reference))
        reference = Settings.parse({"reference": good}).given if case.reference else {}
        settings = Settings(**case.settings, **reference)
        pipeline, offset = new_pipeline(settings, Origin("events", "test")), len(case.before)
    published = pipeline.process(Records.from_file(case.before, 0)).alerts
    writer, incidents = CheckpointWriter(Checkpoint(epoch=1, log="fixture")), OpenIncidents({})
    writer.snapshot(pipeline, offset)
    metadata = GroupMetadata(
        log="fixture", group="test", topic="events", partitions=1, starts=[0], shape=settings.shape
    )
    changes = dict(change for alert in published for change in incidents.admit(alert)[1])
    changes |= dict([*writer.next_chunks(1000)[0], writer.advance(offset), ("charter", encode(metadata))])
    records = {key: value for key, value in changes.items() if value is not None}
    stored = {"settings": settings.given, "records": records, "offset": offset, "after": case.after}
    return msgspec.msgpack.encode(stored | outputs(pipeline.process(Records.from_file(case.after, offset))))


def outputs(result):
    return {
        "alerts": result.alerts,
        "scores": [score for scored in result.scored for score in scored.scores.tolist()],
        "windows": [
            [scored.keys[row], scored.times[row].item(), dict(zip(scored.windows.names, values, strict=True))]
            for scored in result.scored
            if scored.windows
            for row, values in enumerate(scored.windows.values.tolist())
        ],
    }


if __name__ == "__main__":
    for make in CASES:
        with (FOLDER / f"{sys.argv[1]}-{make.__name__}.msgpack.gz").open("xb") as file:
            file.write(gzip.compress(fixture(make(np.random.default_rng(0))), mtime=0))
