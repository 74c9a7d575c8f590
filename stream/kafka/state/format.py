"""The records of the state topic.

Its partition 0 holds the group's own records. Each watched partition P has these keys in one of the others:

    P/checkpoint      how far P is done, and which chunks and commands lead there
    P/chunk/N         a piece of a saved pipeline
    P/tick/N          a command, such as a step of the clock while P was idle
    P/incident/ID     the latest alert of an open incident

A chunk is bare bytes. Every other value is a format number, a checksum and JSON.
"""

import struct
import zlib
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from stream.errors import Failure

FORMAT = 1
HEADER = struct.Struct(">HI")  # format, CRC-32 of the rest
CHECKPOINT, CHUNK, COMMAND, INCIDENT = "checkpoint", "chunk/", "tick/", "incident/"

Value = TypeVar("Value")
Change = tuple[str, bytes | None]  # a key, and its value or None to delete it


class Unusable(Failure):
    """State that must be neither used nor overwritten."""


class Span(Struct, frozen=True):
    """Numbered records. Numbers only grow, so a new snapshot never overwrites the one in force."""

    start: int = 0
    stop: int = 0

    @property
    def numbers(self) -> range:
        return range(self.start, self.stop)


class Snapshot(Struct, frozen=True):
    offset: int = 0  # the next one that the saved pipeline is to read
    chunks: Span = Span()
    checksum: int = 0


class Command(Struct, frozen=True, omit_defaults=True):
    """Input from outside the log, pinned to an offset so that a replay applies it at the same place."""

    offset: int  # it came before the record with this one
    time: float | None = None  # a tick: move event time here
    memory: int | None = None  # set the bytes that the partition's state may take
    skip: int = 0  # pass over this many offsets


class Arrivals(Struct, frozen=True):
    """What `IdleClock` has learned, in seconds."""

    delay: float = 0.0
    watched: float = 0.0


class Checkpoint(Struct, frozen=True):
    epoch: int = 0  # of the metadata
    log: str = ""  # of the metadata
    serial: int = 0  # counts checkpoints, and is committed with the group's offset too
    offset: int = 0  # all that the records before this one gave is published
    snapshot: Snapshot = Snapshot()
    commands: Span = field(default=Span(), name="ticks")  # since the snapshot
    arrivals: Arrivals = Arrivals()


def encode(value: object) -> bytes:
    body = msgspec.json.encode(value)
    return HEADER.pack(FORMAT, zlib.crc32(body)) + body


def decode(data: bytes | None, kind: type[Value]) -> Value:
    version, checksum = HEADER.unpack_from((data or b"").ljust(HEADER.size))
    body = (data or b"")[HEADER.size :]
    if not version or zlib.crc32(body) != checksum:
        raise damaged(f"a {kind.__name__.lower()} is missing or fails its checksum")
    if version > FORMAT:
        raise Unusable(
            f"The saved state has format {version}, and this release reads up to {FORMAT}. Upgrade isowatch."
        )
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.DecodeError as error:
        raise damaged(str(error)) from None


def damaged(how: str) -> Unusable:
    remedy = "It is left as it is. Restore the state topic from a copy, or start afresh with another --group."
    return Unusable(f"The saved state is damaged: {how}. {remedy}")
