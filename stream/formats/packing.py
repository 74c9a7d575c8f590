"""From a list of floats or times to an array, several times faster than numpy converts them one by one.

msgspec writes the list as MessagePack at a few nanoseconds an item, and a kernel reads that back.
"""

from typing import Any

import msgspec
import numpy as np

from detectors.arrays import Array, Floats, inlined, kernel
from stream.formats.records import LARGEST

NIL, FLOAT, SECONDS, NANOSECONDS, SHORT_LIST = 0xC0, 0xCB, 0xD6, 0xD7, 0xDC  # MessagePack's type bytes

_encode = msgspec.msgpack.Encoder().encode


def to_array(cells: list[Any]) -> Floats:
    """Of floats, None and times that have a zone. None and infinity become NaN, and times become epoch seconds."""
    numbers = np.empty(len(cells))
    _unpack(np.frombuffer(_encode(cells), np.uint8), numbers, numbers.view(np.int64))
    return numbers


@kernel
def _unpack(packed: Array, numbers: Floats, bits: Array) -> None:
    at = 1 if packed[0] < SHORT_LIST else 3 if packed[0] == SHORT_LIST else 5
    for i in range(len(numbers)):
        kind = packed[at]
        if kind == FLOAT:
            bits[i], at = _word(packed, at + 1) << 32 | _word(packed, at + 5), at + 9
            if abs(numbers[i]) > LARGEST:
                numbers[i] = np.nan if abs(numbers[i]) == np.inf else LARGEST if numbers[i] > 0 else -LARGEST
        elif kind == NIL:
            numbers[i], at = np.nan, at + 1
        elif kind == SECONDS:
            numbers[i], at = _word(packed, at + 2), at + 6
        elif kind == NANOSECONDS:  # 30 bits of them, and 34 of seconds
            high = _word(packed, at + 2)
            numbers[i], at = ((high & 3) << 32 | _word(packed, at + 6)) + (high >> 2) / 1e9, at + 10
        else:  # before 1970 or after 2514: 32 bits of nanoseconds, and 64 of seconds
            seconds = _word(packed, at + 7) << 32 | _word(packed, at + 11)
            numbers[i], at = seconds + _word(packed, at + 3) / 1e9, at + 15


@inlined
def _word(packed: Array, at: int) -> int:
    place = np.uint64(at)  # unsigned, so that no check for a negative index keeps the four loads from becoming one
    a, b, c, d = packed[place], packed[place + np.uint64(1)], packed[place + np.uint64(2)], packed[place + np.uint64(3)]
    return int(np.int64(a) << 24 | np.int64(b) << 16 | np.int64(c) << 8 | np.int64(d))
