"""Files as batches of records, which lead to the same alerts whether they are published or replayed."""

from stream.formats.files.reader import read_events, read_records

__all__ = ["read_events", "read_records"]
