"""The bytes of a file or of standard input, unpacked if need be, in bounded pieces."""

import gzip
import io
import os
import select
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from stream.errors import Failure

CHUNK_BYTES = 1 << 20
MAX_RECORD_BYTES = 64 << 20  # far above what Kafka carries; it keeps a file with no line ends out of memory
_PIPE_WAIT_SECONDS = 0.05


class Source:
    """An open input. `size` is 0 if unknown, and `fraction_done` is how far its reader has got."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.file = file
        self.size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        self.compressed = file.peek().startswith(b"\x1f\x8b")
        self.fraction_done = 0.0

    def chunks(self) -> Iterator[bytes]:
        stream = gzip.GzipFile(fileobj=self.file) if self.compressed else self.file
        while chunk := (stream.read(CHUNK_BYTES) if self.size or self.compressed else self._read_pipe()):
            if self.size:
                self.fraction_done = min(self.file.tell() / self.size, 1.0)
            yield chunk

    def _read_pipe(self) -> bytes:
        """Block for the first bytes, then only briefly: a fast pipe fills a chunk and a slow one is not held up."""
        chunk = more = self.file.read1(CHUNK_BYTES)
        deadline = time.monotonic() + _PIPE_WAIT_SECONDS
        while more and len(chunk) < CHUNK_BYTES and (wait := deadline - time.monotonic()) > 0:
            if select.select([self.file], [], [], wait)[0]:
                more = self.file.read1(CHUNK_BYTES - len(chunk))
                chunk += more
        return chunk


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        yield Source(file)


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup chunks so that each ends where a line does."""
    unfinished = b""
    for chunk in chunks:
        unfinished += chunk
        # A final CR may be half of a CRLF.
        if end := max(unfinished.rfind(b"\n"), unfinished.rfind(b"\r", 0, -1)) + 1:
            yield unfinished[:end]
            unfinished = unfinished[end:]
        elif len(unfinished) > MAX_RECORD_BYTES:
            raise Failure(f"a line is longer than {MAX_RECORD_BYTES >> 20} MB. Write one record per line")
    if unfinished:
        yield unfinished
