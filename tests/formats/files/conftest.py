import json

import pytest

from stream.formats.files import read_events


@pytest.fixture
def records(tmp_path):
    """Save text or bytes as a file and return its records."""

    def read(content, **options):
        path = tmp_path / "events"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [record for batch in read_events(str(path), **options) for record in batch]

    return read


@pytest.fixture
def events(records):
    """Likewise, but parsed. Records that are not JSON stay bytes."""

    def parse(record):
        try:
            return json.loads(record, parse_constant=pytest.fail)
        except ValueError:
            return record

    return lambda content, **options: [parse(record) for record in records(content, **options)]


@pytest.fixture
def chunk_bytes(monkeypatch):
    """Set how many bytes are read at a time."""
    return lambda size: monkeypatch.setattr("stream.formats.files.source.CHUNK_BYTES", size)
