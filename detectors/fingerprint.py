"""A hash of all that numba compiles into a kernel: its code, the helpers it calls and the constants they read.

numba's own cache looks at the kernel's file alone, so it misses a change to a helper or a constant in another.
"""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from enum import EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba", "llvmlite"}  # their members count by name alone
CONSTANTS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype)


def fingerprint(*values: object) -> str:
    return hashlib.sha256(repr(list(_describe(values, (), set()))).encode()).hexdigest()[:16]


def _describe(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """`names` are those that the code in hand mentions, and so all that it can read from a module."""
    if callable(value):
        yield getattr(value, "targetoptions", None)
        value = inspect.unwrap(value)
    if isinstance(value, CONSTANTS):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple | frozenset):
        yield getattr(value, "_fields", len(value))
        for item in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from _describe(item, names, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _describe(value.co_consts, names, seen)
    elif isinstance(value, EnumType):
        yield list(value.__members__.items())
    elif isinstance(value, FunctionType) and _is_new(value.__module__, value, seen):
        names = tuple(_names(value.__code__))
        cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
        read = tuple(value.__globals__.get(name) for name in names)
        yield from _describe((value.__code__, value.__defaults__, cells, read), names, seen)
    elif isinstance(value, ModuleType) and _is_new(value.__name__, (value, names), seen):
        yield from _describe(tuple(vars(value).get(name) for name in names), names, seen)
    else:
        yield getattr(value, "__name__", type(value).__name__), getattr(value, "_fields", None)


def _is_new(module: str, identity: object, seen: set[object]) -> bool:
    """Whether it is our own code, and met for the first time."""
    if module.partition(".")[0] in LIBRARIES or identity in seen:
        return False
    seen.add(identity)
    return True


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
