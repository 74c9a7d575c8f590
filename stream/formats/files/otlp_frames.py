"""Files of OTLP's Protobuf: messages end to end or, from the Collector's file exporter, each after its length."""

from collections.abc import Iterable, Iterator

from stream.errors import Failure
from stream.formats.files.source import MAX_RECORD_BYTES
from stream.formats.metrics import otlp


def begin(head: bytes) -> bool:
    """Whether a file with these first bytes is such a one."""
    span = _message(head, 0)
    return span is not None and otlp.recognises(head[span])


def read(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Where there are no lengths, each resource is a record."""
    data = b""
    for chunk in chunks:
        data, records, start = data + chunk, [], 0
        while (span := _message(data, start)) and span.stop <= len(data):
            records.append(data[span])
            start = span.stop
        yield records
        if len(data := data[start:]) > MAX_RECORD_BYTES:
            break
    if data:
        raise Failure("its OTLP data is damaged or cut short. Copy it again")


def _message(data: bytes, start: int) -> slice | None:
    head = data[start : start + 6]
    if head[:1] == b"\0" and len(head) >= 4:
        return slice(start + 4, start + 4 + int.from_bytes(head[:4]))
    length = 0
    for i, byte in enumerate(head[1:] if head.startswith(otlp.RESOURCE_METRICS) else b""):  # a varint
        length |= (byte & 0x7F) << 7 * i
        if byte < 0x80:
            return slice(start, start + 2 + i + length)
    return None
