"""Compiled kernels, kept on disk under their fingerprint. A read-only installation loads those compiled ahead."""

import functools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numba
from llvmlite.binding import get_host_cpu_name
from numba.extending import typeof_impl

from detectors.fingerprint import fingerprint

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_configuring = threading.Lock()


class Kernel:
    """Handed to numba at its first use, when the helpers and constants that the fingerprint covers are all defined."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return self.dispatcher(*arguments, **keywords)
        except OSError:  # it was compiled but could not be saved, so the next start compiles it again
            return self.dispatcher(*arguments, **keywords)

    @functools.cached_property
    def dispatcher(self) -> Any:
        """For calls from Python."""
        with _configuring:
            usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
            try:
                return numba.njit(cache=True, **OPTIONS)(self.py_func)
            finally:
                numba.config.CACHE_LOCATOR_CLASSES = usual

    @functools.cached_property
    def callee(self) -> Any:
        """For calls from other kernels, which are cached with it linked in."""
        return numba.njit(no_cpython_wrapper=True, **OPTIONS)(self.py_func)


@typeof_impl.register(Kernel)  # type: ignore[untyped-decorator]
def _type_of(kernel: Kernel, _: object) -> object:
    """Lets one kernel call another."""
    return numba.typeof(kernel.callee)


class Locator:
    """A cache locator, as named by numba's setting NUMBA_CACHE_LOCATOR_CLASSES."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> Self:
        """The first place that has the kernel, or else can be written."""
        target = (numba.__version__, numba.config.CPU_NAME or get_host_cpu_name(), *OPTIONS.items())
        name = f"{function.__module__}.{function.__name__}-{fingerprint(function, target)}"
        user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        places = (numba.config.CACHE_DIR, Path(source).with_name("__pycache__"), Path(user_cache, "isowatch"))
        folders = [Path(place, name) for place in places if place]
        return cls(next(filter(_exists_or_is_made, folders), folders[0]))

    def get_cache_path(self) -> str:
        return str(self.folder)

    def ensure_cache_path(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return self.folder.name

    def get_disambiguator(self) -> str:
        return "0"


def _exists_or_is_made(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return True
