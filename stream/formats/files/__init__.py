"""Files as batches of JSON events, the same bytes whether they are published or replayed."""

from stream.formats.files.reader import read_events

__all__ = ["read_events"]
