"""The message keys with which events are sent."""

from functools import reduce
from operator import getitem

import msgspec

from stream.config.syntax import parse_names
from stream.errors import BadSetting
from stream.formats import values
from stream.pipeline.schema import covers


class KeyReader:
    """Reads the key as alerts show it: the values of one or several fields, with slashes between."""

    def __init__(self, key: str) -> None:
        self.names = parse_names(key)
        self.paths: dict[str, values.Path] = {}  # where each was last found

    def read(self, records: list[bytes]) -> list[str | None]:
        keys = list(map(self._key, records))
        missing = [name for name in self.names if name not in self.paths]
        if missing and (have := next(filter(None, map(_leaves, records)), None)):
            raise BadSetting(
                f"--key names {missing[0]!r}, but no event has such a field. They have: {', '.join(have)}."
            )
        return keys

    def _key(self, record: bytes) -> str | None:
        try:
            event = msgspec.json.decode(record)
            parts = [reduce(getitem, self.paths[name], event) for name in self.names]
        except (msgspec.DecodeError, ValueError, LookupError, TypeError, RecursionError):
            leaves = _leaves(record)
            parts = [self._find(name, leaves) for name in self.names]
        return "/".join(map(values.to_key, parts)) or None

    def _find(self, wanted: str, leaves: values.Leaves) -> object:
        for name, (path, value) in leaves.items():
            if covers(wanted, name):
                self.paths[wanted] = path
                return value
        return None


def _leaves(record: bytes) -> values.Leaves:
    try:
        return values.parse(record)
    except values.Unreadable:
        return {}
