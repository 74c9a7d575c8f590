"""State as bytes, with no pickle: a header, then an LZ4 frame of plain data as MessagePack and of its arrays in order.

The arrays stand apart and pass in pieces, so that a gigabyte of them is never held twice.
"""

import struct
import zlib
from io import BytesIO
from itertools import chain
from typing import Any, TypeVar

import lz4.frame
import msgspec
import numpy as np

from detectors.arrays import Array
from detectors.models.halfspace import HalfSpace, Masses
from stream.errors import Failure

MAGIC, FORMAT = b"isowatch", 1
HEADER = struct.Struct(">8sIIQ")  # magic, format, CRC-32 of the rest, length of the plain data
PIECE = 1 << 20  # bytes

State = TypeVar("State")


def dump(state: object) -> bytes:
    arrays: list[Any] = []

    def to_plain(value: Any) -> object:
        if isinstance(value, HalfSpace):
            return value.save()
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(np.ascontiguousarray(value))
        return _describe(value.dtype), value.shape

    plain, saved = msgspec.msgpack.encode(state, enc_hook=to_plain), BytesIO()
    saved.seek(HEADER.size)
    with lz4.frame.open(saved, "wb") as body:
        body.write(plain)
        body.writelines(chain.from_iterable(map(_pieces, arrays)))
    HEADER.pack_into(saved.getbuffer(), 0, MAGIC, FORMAT, zlib.crc32(saved.getbuffer()[HEADER.size :]), len(plain))
    return saved.getvalue()


def load(data: bytes, kind: type[State]) -> State:
    saved = BytesIO(data)
    magic, version, checksum, length = HEADER.unpack(saved.read(HEADER.size).ljust(HEADER.size))
    if magic == MAGIC and version > FORMAT:
        raise Failure(f"The saved state has format {version}, and this release reads up to {FORMAT}. Upgrade isowatch.")
    if magic != MAGIC or zlib.crc32(memoryview(data)[HEADER.size :]) != checksum:
        raise Failure("The saved state is damaged: its checksum does not match.")

    def from_plain(kind: type, plain: Any) -> object:
        if kind is HalfSpace:
            return HalfSpace.restore(msgspec.convert(plain, Masses, dec_hook=from_plain))
        array = np.empty(plain[1], _dtype(plain[0]))
        for piece in _pieces(array):
            body.readinto(piece)
        return array

    with lz4.frame.open(saved) as body:
        return msgspec.msgpack.decode(body.read(length), type=kind, dec_hook=from_plain)


def _pieces(array: Array) -> list[Array]:
    flat = array.reshape(-1).view(np.uint8)
    return [flat[start : start + PIECE] for start in range(0, len(flat), PIECE)]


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
