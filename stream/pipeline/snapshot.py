"""State as bytes: MessagePack of plain data, with a version and a checksum, and no pickle."""

import io
import struct
import zlib
from typing import Any, TypeVar

import msgspec
import numpy as np

from detectors.models.halfspace import HalfSpace, Masses
from stream.errors import Failure

MAGIC, FORMAT = b"isowatch", 1
HEADER = struct.Struct(">8sII")  # magic, format, CRC-32 of the rest

State = TypeVar("State")


def dump(state: object) -> bytes:
    body = msgspec.msgpack.encode(state, enc_hook=_to_plain)
    return HEADER.pack(MAGIC, FORMAT, zlib.crc32(body)) + body


def load(data: bytes, kind: type[State]) -> State:
    magic, version, checksum = HEADER.unpack_from(data.ljust(HEADER.size))
    body = memoryview(data)[HEADER.size :]
    if magic == MAGIC and version > FORMAT:
        raise Failure(f"The saved state has format {version}, and this release reads up to {FORMAT}. Upgrade isowatch.")
    if magic != MAGIC or zlib.crc32(body) != checksum:
        raise Failure("The saved state is damaged: its checksum does not match.")
    return msgspec.msgpack.decode(body, type=kind, dec_hook=_from_plain)


def _to_plain(value: object) -> object:
    if isinstance(value, HalfSpace):
        return value.save()
    if isinstance(value, np.generic):
        return value.item()
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asarray(value), allow_pickle=False)
    return file.getvalue()


def _from_plain(kind: type, plain: Any) -> object:
    if kind is HalfSpace:
        return HalfSpace.restore(msgspec.convert(plain, Masses, dec_hook=_from_plain))
    return np.lib.format.read_array(io.BytesIO(plain), allow_pickle=False)
