"""Checked access to the stored members of a section."""

from collections.abc import Iterator
from typing import Any, TypeVar, overload

import msgspec
import numpy as np
from numpy.typing import DTypeLike

from detectors.arrays import Array
from stream.errors import Failure

Value = TypeVar("Value")
Plain = dict[str, Any]  # of numbers, text, bytes, lists, dicts and arrays


class Members:
    """Nothing has a default. A member that is missing, of another type or left unread is an error that names it."""

    def __init__(self, path: str, stored: object) -> None:
        self._path, self._parts = path, list[Members]()
        if not isinstance(stored, dict):
            raise mismatch(f"{path} has no members")
        self._unread = dict(stored)

    @overload
    def get(self, name: str, kind: type[Value]) -> Value: ...
    @overload
    def get(self, name: str, kind: object) -> Any: ...
    def get(self, name: str, kind: Any) -> Any:
        """Plain data, such as `float` or `list[int]`. For an object use `part`, which checks its members too."""
        try:
            return msgspec.convert(self._take(name), kind, builtin_types=(bytes,))
        except msgspec.ValidationError as error:
            raise mismatch(f"{self._path}.{name}: {error}") from None

    def array(self, name: str, dtype: DTypeLike) -> Array:
        """The members of a structured array are matched by name, in any order."""
        return _as_dtype(f"{self._path}.{name}", self._take(name), np.dtype(dtype))

    def part(self, name: str) -> "Members":
        return self._part(name, self._take(name))

    def optional_part(self, name: str) -> "Members | None":
        stored = self._take(name)
        return None if stored is None else self._part(name, stored)

    def parts(self, name: str) -> list["Members"]:
        """Of a list of objects."""
        return [self._part(f"{name}[{i}]", stored) for i, stored in enumerate(self.get(name, list))]

    def keyed_parts(self, name: str) -> Iterator[tuple[Any, "Members"]]:
        """Of a dict of objects."""
        return ((key, self._part(f"{name}[{key!r}]", stored)) for key, stored in self.get(name, dict).items())

    def check_all_read(self) -> None:
        for name in self._unread:
            raise mismatch(f"{self._path}.{name} is stored, but is not read")
        for part in self._parts:
            part.check_all_read()

    def _take(self, name: str) -> Any:
        if name not in self._unread:
            raise mismatch(f"{self._path}.{name} is missing")
        return self._unread.pop(name)

    def _part(self, name: str, stored: object) -> "Members":
        self._parts.append(Members(f"{self._path}.{name}", stored))
        return self._parts[-1]


def pick(source: object, *names: str) -> Plain:
    """These attributes, by name."""
    return {name: getattr(source, name) for name in names}


def renamed(array: Array, **new_names: str) -> Array:
    """For migrations: renames the members of a structured array in place, given as `old="new"`."""
    array.dtype.names = tuple(new_names.get(name, name) for name in array.dtype.names or ())
    return array


def mismatch(how: str) -> Failure:
    return Failure(f"The saved state does not fit this release: {how}.")


def _as_dtype(path: str, array: object, dtype: np.dtype[Any]) -> Array:
    if not isinstance(array, np.ndarray):
        raise mismatch(f"{path} is not an array")
    if array.dtype == dtype:
        return array
    if not dtype.names:
        raise mismatch(f"{path} holds {array.dtype}, not {dtype}")
    if differing := set(dtype.names) ^ set(array.dtype.names or ()):
        raise mismatch(f"{path} differs in the members {', '.join(sorted(differing))}")
    rearranged = np.zeros(array.shape, dtype)
    for name in dtype.names:
        if array.dtype[name].shape != dtype[name].shape:
            raise mismatch(f"{path}.{name} has the shape {array.dtype[name].shape}, not {dtype[name].shape}")
        rearranged[name] = _as_dtype(f"{path}.{name}", array[name], dtype[name].base)
    return rearranged
