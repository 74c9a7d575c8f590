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
    COMMAND,
    Arrivals,
    Change,
    Checkpoint,
    Command,
    Snapshot,
    Span,
    Unusable,
    damaged,
    decode,
    encode,
)
from stream.pipeline.pipeline import Pipeline
from stream.state import snapshot

CHUNK_BYTES = 512 * 1024
# A snapshot is due after this much work, which a new owner would have to redo...
LEAST_WORK_SECONDS = 2.0
WORK_PER_SAVE, WORK_PER_SAVE_BEHIND = 12, 60  # times what saving takes; only a backlog makes that time scarce
# ...or before retention can take the records that it would need.
MOST_SECONDS, MOST_COMMANDS = 300.0, 1000


def read_checkpoint(records: Mapping[str, bytes]) -> Checkpoint | None:
    return decode(records[CHECKPOINT], Checkpoint) if CHECKPOINT in records else None


def take_pipeline(records: dict[str, bytes], stored: Snapshot) -> Pipeline:
    """Removes its chunks from `records`, so that they are not held twice."""
    saved = b"".join(records.pop(f"{CHUNK}{number}", b"") for number in stored.chunks.numbers)
    if zlib.crc32(saved) != stored.checksum:
        raise damaged("a snapshot is incomplete or fails its checksum")
    try:
        return snapshot.restore(saved)
    except Failure as failure:
        raise Unusable(str(failure)) from None
    except DecodeError as error:
        raise damaged(f"a snapshot does not fit its format ({error})") from None


def read_commands(records: Mapping[str, bytes], commands: Span) -> list[Command]:
    return [decode(records.get(f"{COMMAND}{number}"), Command) for number in commands.numbers]


@dataclass
class _Upload:
    saved: bytes
    offset: int
    first_command: int  # of those that came after it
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
            or len(self.checkpoint.commands.numbers) > MOST_COMMANDS
        )

    def snapshot(self, pipeline: Pipeline, offset: int) -> int:
        """Returns its size."""
        began = time.thread_time()
        self.upload = _Upload(snapshot.save(pipeline), offset, self.checkpoint.commands.stop)
        self.work, self.save_seconds, self.saved_at = 0.0, time.thread_time() - began, time.monotonic()
        return len(self.upload.saved)

    def record(self, command: Command) -> Change:
        commands = self.checkpoint.commands
        self.checkpoint = replace(self.checkpoint, commands=Span(commands.start, commands.stop + 1))
        return f"{COMMAND}{commands.stop}", encode(command)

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
        whole = Snapshot(upload.offset, Span(first, first + upload.chunks), upload.checksum)
        self.checkpoint = replace(old, snapshot=whole, commands=Span(upload.first_command, old.commands.stop))
        self.upload = None
        stale = [f"{CHUNK}{number}" for number in old.snapshot.chunks.numbers]
        stale += [f"{COMMAND}{number}" for number in range(old.commands.start, upload.first_command)]
        return chunks, [(key, None) for key in stale]

    def advance(self, offset: int, arrivals: Arrivals | None = None) -> Change:
        old = self.checkpoint
        self.checkpoint = replace(old, offset=offset, serial=old.serial + 1, arrivals=arrivals or old.arrivals)
        return CHECKPOINT, encode(self.checkpoint)
