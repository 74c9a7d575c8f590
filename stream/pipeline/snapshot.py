"""State as bytes, with no pickle: a header, plain data as MessagePack, and then the bytes of its arrays.

The arrays stand apart so that saving a gigabyte of them takes one copy.
"""

import struct
import zlib
from functools import reduce
from typing import Any, TypeVar

import msgspec
import numpy as np

from detectors.models.halfspace import HalfSpace, Masses
from stream.errors import Failure

MAGIC, FORMAT = b"isowatch", 1
HEADER = struct.Struct(">8sIIQ")  # magic, format, CRC-32 of the rest, length of the plain data

State = TypeVar("State")


def dump(state: object) -> bytes:
    arrays: list[Any] = []
    size = 0

    def to_plain(value: Any) -> object:
        nonlocal size
        if isinstance(value, HalfSpace):
            return value.save()
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
        size += value.nbytes
        return _describe(value.dtype), value.shape, size - value.nbytes

    plain = msgspec.msgpack.encode(state, enc_hook=to_plain)
    checksum = reduce(lambda so_far, part: zlib.crc32(part, so_far), arrays, zlib.crc32(plain))
    return b"".join([HEADER.pack(MAGIC, FORMAT, checksum, len(plain)), plain, *arrays])


def load(data: bytes, kind: type[State]) -> State:
    magic, version, checksum, length = HEADER.unpack_from(data.ljust(HEADER.size))
    body = memoryview(data)[HEADER.size :]
    if magic == MAGIC and version > FORMAT:
        raise Failure(f"The saved state has format {version}, and this release reads up to {FORMAT}. Upgrade isowatch.")
    if magic != MAGIC or zlib.crc32(body) != checksum:
        raise Failure("The saved state is damaged: its checksum does not match.")

    def from_plain(kind: type, plain: Any) -> object:
        if kind is HalfSpace:
            return HalfSpace.restore(msgspec.convert(plain, Masses, dec_hook=from_plain))
        dtype, shape, start = plain
        return np.ndarray(shape, _dtype(dtype), body, length + start).copy()

    return msgspec.msgpack.decode(body[:length], type=kind, dec_hook=from_plain)


def _describe(dtype: np.dtype[Any]) -> object:
    """With its alignment, which numpy's own format drops: kernels would be compiled again for the difference."""
    if not dtype.names:
        return dtype.str
    return dtype.isalignedstruct, [(name, dtype[name].base.str, dtype[name].shape) for name in dtype.names]


def _dtype(described: Any) -> np.dtype[Any]:
    if isinstance(described, str):
        dtype: np.dtype[Any] = np.dtype(described)
    else:
        dtype = np.dtype([(name, kind, tuple(shape)) for name, kind, shape in described[1]], align=described[0])
    if dtype.hasobject:
        raise Failure("The saved state is damaged: it holds an array of objects.")
    return dtype
