"""Reads the snapshots of release 0.1.0 as version 1 of each section.

They are one nested map, in which a pair of a dtype and a shape stands for an array.
"""

from typing import Any

import msgspec

from stream.state.container import ReadArray

WITH_ARRAYS = ("model", "clock", "keys", "categories", "windows", "silence")  # users' JSON elsewhere could look alike


def decode(plain: bytes, read_array: ReadArray) -> dict[str, tuple[int, Any]]:
    def with_arrays(value: Any) -> Any:
        match value:
            case [str() | [bool(), list()] as dtype, list() as shape]:
                return read_array(dtype, shape)
            case list():
                return [with_arrays(item) if isinstance(item, list | dict) else item for item in value]
            case dict():
                return {name: with_arrays(item) for name, item in value.items()}
        return value

    old = msgspec.msgpack.decode(plain)
    old = {name: with_arrays(value) if name in WITH_ARRAYS else value for name, value in old.items()}
    sections = {name: old[name] for name in ("model", "schema", "clock", "windows", "silence", "notices")}
    sections["settings"] = {"given": old["settings"]}
    sections["alerts"] = old["ledger"]
    sections["names"] = {"keys": old["keys"], "categories": old["categories"]}
    sections["pipeline"] = {"events": old["events"]}
    return {name: (1, members) for name, members in sections.items()}
