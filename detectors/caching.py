"""Numba's cache of compiled kernels, made to load quickly, and from a read-only file system too."""

from contextlib import suppress
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys


class _ReadOnlyLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Numba passes over a folder that it cannot write, though kernels may have been compiled into it ahead."""

    def ensure_cache_path(self) -> None:
        pass


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, which takes 0.3 s. Loading needs only its runtime."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):  # the kernel still runs, and the next start compiles it again
            super().save_overload(*arguments)
