"""The message keys with which events are sent."""

from functools import reduce
from operator import getitem

import msgspec

from stream.errors import BadSetting
from stream.events import values
from stream.events.schema import covers


class KeyReader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.path: values.Path | None = None  # where the key was last found

    def read(self, records: list[bytes]) -> list[str | None]:
        keys = list(map(self._key, records))
        if self.path is None and (names := next(filter(None, map(_leaves, records)), None)):
            raise BadSetting(
                f"--key names {self.name!r}, but no event has such a field. They have: {', '.join(names)}."
            )
        return keys

    def _key(self, record: bytes) -> str | None:
        try:
            return values.to_key(reduce(getitem, self.path or (None,), msgspec.json.decode(record))) or None
        except (msgspec.DecodeError, ValueError, LookupError, TypeError, RecursionError):
            for name, (path, value) in _leaves(record).items():
                if covers(self.name, name):
                    self.path = path
                    return values.to_key(value) or None
            return None


def _leaves(record: bytes) -> values.Leaves:
    try:
        return values.parse(record)
    except values.Unreadable:
        return {}
