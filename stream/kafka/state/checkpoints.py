"""One partition's stored state: read back from its records, and kept up to date as changes to them."""

import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import DecodeError
from msgspec.structs import replace

from stream.errors import Failure
from stream.kafka.state.format import (
    CHECKPOINT,
    CHUNK,
    TICK,
    Change,
    Checkpoint,
    Snapshot,
    Span,
    Tick,
    Unusable,
    damaged,
    decode,
    encode,
)
from stream.pipeline.pipeline import Pipeline

CHUNK_BYTES = 512 * 1024
# A snapshot is due after this much work, which a new owner would have to redo...
LEAST_WORK_SECONDS = 2.0
WORK_PER_SAVE, WORK_PER_SAVE_BEHIND = 12, 60  # times what saving takes; only a backlog makes that time scarce
# ...or before retention can take the records that it would need.
MOST_SECONDS, MOST_TICKS = 300.0, 1000


def read_checkpoint(records: Mapping[str, bytes]) -> Checkpoint | None:
    return decode(records[CHECKPOINT], Checkpoint) if CHECKPOINT in records else None


def read_pipeline(records: Mapping[str, bytes], snapshot: Snapshot) -> Pipeline:
    saved = b"".join(records.get(f"{CHUNK}{number}", b"") for number in snapshot.chunks.numbers)
    if zlib.crc32(saved) != snapshot.checksum:
        raise damaged("a snapshot is incomplete or fails its checksum")
    try:
        return Pipeline.restore(saved)
    except Failure as failure:
        raise Unusable(str(failure)) from None
    except DecodeError as error:
        raise damaged(f"a snapshot does not fit its format ({error})") from None


def read_ticks(records: Mapping[str, bytes], ticks: Span) -> list[Tick]:
    return [decode(records.get(f"{TICK}{number}"), Tick) for number in ticks.numbers]


@dataclass
class _Upload:
    saved: bytes
    offset: int
    first_tick: int  # of those that came after it
    chunks: int = 0
    checksum: int = 0


class CheckpointWriter:
    """A snapshot goes out a few chunks a commit, so that alerts never wait for it. The last commit puts it in force."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.upload: _Upload | None = None
        self.work = 0.0  # seconds of processing since the last snapshot was taken
        self.save_seconds, self.saved_at = 0.0, time.monotonic()

    def snapshot_due(self, partitions: int, behind: bool) -> bool:
        """Given how many `partitions` the worker has, all of which a crash would leave to be replayed."""
        work_per_save = WORK_PER_SAVE_BEHIND if behind else WORK_PER_SAVE
        return (
            self.work > max(LEAST_WORK_SECONDS / partitions, work_per_save * self.save_seconds)
            or (self.work > 0 and time.monotonic() - self.saved_at > MOST_SECONDS)
            or len(self.checkpoint.ticks.numbers) > MOST_TICKS
        )

    def snapshot(self, pipeline: Pipeline, offset: int) -> int:
        """Returns its size."""
        began = time.thread_time()
        self.upload = _Upload(pipeline.save(), offset, self.checkpoint.ticks.stop)
        self.work, self.save_seconds, self.saved_at = 0.0, time.thread_time() - began, time.monotonic()
        return len(self.upload.saved)

    def tick(self, tick: Tick) -> Change:
        ticks = self.checkpoint.ticks
        self.checkpoint = replace(self.checkpoint, ticks=Span(ticks.start, ticks.stop + 1))
        return f"{TICK}{ticks.stop}", encode(tick)

    def next_chunks(self, most: int) -> tuple[list[Change], list[Change]]:
        """More of the snapshot under way and, once that is all of it, the deletion of what it replaces."""
        if not (upload := self.upload):
            return [], []
        old, chunks = self.checkpoint, list[Change]()
        first = old.snapshot.chunks.stop
        for start in range(upload.chunks * CHUNK_BYTES, len(upload.saved), CHUNK_BYTES)[:most]:
            chunk = upload.saved[start : start + CHUNK_BYTES]
            chunks.append((f"{CHUNK}{first + upload.chunks}", chunk))
            upload.chunks, upload.checksum = upload.chunks + 1, zlib.crc32(chunk, upload.checksum)
        if upload.chunks * CHUNK_BYTES < len(upload.saved):
            return chunks, []
        snapshot = Snapshot(upload.offset, Span(first, first + upload.chunks), upload.checksum)
        self.checkpoint = replace(old, snapshot=snapshot, ticks=Span(upload.first_tick, old.ticks.stop))
        self.upload = None
        stale = [f"{CHUNK}{number}" for number in old.snapshot.chunks.numbers]
        stale += [f"{TICK}{number}" for number in range(old.ticks.start, upload.first_tick)]
        return chunks, [(key, None) for key in stale]

    def advance(self, offset: int) -> Change:
        self.checkpoint = replace(self.checkpoint, offset=offset, serial=self.checkpoint.serial + 1)
        return CHECKPOINT, encode(self.checkpoint)
