"""The fields that --keep copies into alerts."""

from collections.abc import Sequence
from typing import Any

from stream.formats import values
from stream.formats.records import Document
from stream.pipeline.fields.names import covers


def kept_fields(document: Document, keep: Sequence[str]) -> dict[str, Any] | None:
    try:
        leaves = values.parse(document or b"").items()
    except values.Unreadable:  # the fault lies in an ignored field, which decoding skipped
        return None
    return {name: values.to_kept(value) for name, (_, value) in leaves if any(covers(each, name) for each in keep)}
