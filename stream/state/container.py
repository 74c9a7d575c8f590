"""Plain data with arrays in it, as bytes and with no pickle.

A header is followed by an LZ4 frame: the data as MessagePack, then the bytes of each array. In the data, an extension
value with the dtype and shape stands for each array. Arrays pass in pieces, so a gigabyte of them is never held twice.
"""

import struct
import zlib
from collections.abc import Callable
from io import BytesIO
from itertools import chain
from typing import Any

import lz4.frame
import msgspec
import numpy as np

from detectors.arrays import Array
from stream.errors import Failure

MAGIC, FORMAT = b"isowatch", 2
HEADER = struct.Struct(">8sIIQ")  # magic, format, CRC-32 of the rest, length of the MessagePack
ARRAY = 1  # the code of the extension
PIECE = 1 << 20  # bytes

ReadArray = Callable[[Any, list[int]], Array]  # the next one, given its described dtype and its shape


def pack(data: object) -> bytes:
    arrays: list[Array] = []

    def to_plain(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"A snapshot holds plain data and arrays of numbers, not {value!r:.80}")
        arrays.append(value)
        return msgspec.msgpack.Ext(ARRAY, msgspec.msgpack.encode((_describe(value.dtype), value.shape)))

    plain, saved = msgspec.msgpack.encode(data, enc_hook=to_plain), BytesIO()
    saved.seek(HEADER.size)
    with lz4.frame.open(saved, "wb") as body:
        body.write(plain)
        body.writelines(chain.from_iterable(map(_pieces, arrays)))
    HEADER.pack_into(saved.getbuffer(), 0, MAGIC, FORMAT, zlib.crc32(saved.getbuffer()[HEADER.size :]), len(plain))
    return saved.getvalue()


def unpack(data: bytes, older: dict[int, Callable[[bytes, ReadArray], Any]]) -> Any:
    """`older` has a decoder for the MessagePack of each earlier format."""
    saved = BytesIO(data)
    magic, version, checksum, length = HEADER.unpack(saved.read(HEADER.size).ljust(HEADER.size))
    if magic == MAGIC and version > FORMAT:
        raise Failure(f"The saved state has format {version}, and this release reads up to {FORMAT}. Upgrade isowatch.")
    if magic != MAGIC or not version or zlib.crc32(memoryview(data)[HEADER.size :]) != checksum:
        raise Failure("The saved state is damaged: its checksum does not match.")

    def read_array(described: Any, shape: list[int]) -> Array:
        array = np.empty(shape, _dtype(described))
        if array.dtype.hasobject or any(body.readinto(piece) < len(piece) for piece in _pieces(array)):
            raise Failure("The saved state is damaged: an array is cut short, or holds objects.")
        return array

    with lz4.frame.open(saved) as body:
        try:
            return older.get(version, _decode)(body.read(length), read_array)
        except msgspec.DecodeError as error:
            raise Failure(f"The saved state is damaged: {error}.") from None


def _decode(plain: bytes, read_array: ReadArray) -> Any:
    return msgspec.msgpack.decode(plain, ext_hook=lambda _, described: read_array(*msgspec.msgpack.decode(described)))


def _pieces(array: Array) -> list[Array]:
    flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return [flat[start : start + PIECE] for start in range(0, len(flat), PIECE)]


def _describe(dtype: np.dtype[Any]) -> object:
    """With its alignment, which numpy's own format drops: kernels would be compiled again for the difference."""
    if not dtype.names:
        return dtype.str
    return dtype.isalignedstruct, [(name, _describe(dtype[name].base), dtype[name].shape) for name in dtype.names]


def _dtype(described: Any) -> np.dtype[Any]:
    if isinstance(described, str):
        return np.dtype(described)
    aligned, members = described
    return np.dtype([(name, _dtype(kind), tuple(shape)) for name, kind, shape in members], align=aligned)
