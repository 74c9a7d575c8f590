"""Numba's cache of compiled kernels, made to work on a read-only file system."""

from contextlib import suppress
from typing import Any

from numba.core import caching


class _ReadOnlyLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Numba passes over a folder that it cannot write, though kernels may have been compiled into it ahead."""

    def ensure_cache_path(self) -> None:
        pass


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):  # the kernel still runs, and the next start compiles it again
            super().save_overload(*arguments)
