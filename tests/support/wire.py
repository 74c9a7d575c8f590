"""Produces records that the Python client cannot: with any bytes for a header's name, and any timestamp."""

import socket
import struct
from typing import NamedTuple

from tests.support.commands import eventually

PRODUCE, VERSION = 0, 3
CASTAGNOLI = 0x82F63B78


class Raw(NamedTuple):
    value: bytes | None
    key: bytes | None = None
    headers: tuple = ()
    timestamp: int = -1  # milliseconds


def produce_raw(broker, topic, partition, records):
    """Each record is a batch of its own."""
    host, port = broker.split(":")
    with socket.create_connection((host, int(port))) as connection, connection.makefile("rb") as replies:

        def accepted(batch):
            name = struct.pack(">h", len(topic)) + topic.encode()
            head = struct.pack(">hhihhhii", PRODUCE, VERSION, 0, 0, -1, 1, 30_000, 1)
            request = head + name + struct.pack(">iii", 1, partition, len(batch)) + batch
            connection.sendall(struct.pack(">i", len(request)) + request)
            reply = replies.read(*struct.unpack(">i", replies.read(4)))
            return struct.unpack_from(">h", reply, 8 + len(name) + 8) == (0,)

        for batch in map(_batch, records):
            eventually(lambda batch=batch: accepted(batch), seconds=10)


def _batch(record):
    headers = b"".join(_sized(name) + _sized(value) for name, value in record.headers)
    body = bytes(3) + _sized(record.key) + _sized(record.value) + _varint(len(record.headers)) + headers
    checked = struct.pack(">hiqqqhii", 0, 0, record.timestamp, record.timestamp, -1, -1, -1, 1) + _sized(body)
    return struct.pack(">qiibI", 0, len(checked) + 9, -1, 2, _crc32c(checked)) + checked


def _sized(data):
    return _varint(-1) if data is None else _varint(len(data)) + data


def _varint(number):
    number, encoded = number << 1 ^ number >> 63, bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    return bytes([*encoded, number])


def _crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ CASTAGNOLI * (crc & 1)
    return crc


TABLE = list(map(_crc_of_byte, range(256)))


def _crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = TABLE[(crc ^ byte) & 255] ^ crc >> 8
    return crc ^ 0xFFFFFFFF
