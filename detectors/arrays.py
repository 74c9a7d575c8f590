"""Array types, and the one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array, whose members kernels read as attributes
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

HOUR = 3600.0
DAY = 24 * HOUR

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba. Never with fastmath: a row must score the same in any batch."""
    from detectors.caching import Kernel  # here, so that code which only needs the array types does not load numba

    return cast(Function, Kernel(function))


def inlined(function: Function) -> Function:
    """A helper that only kernels call. It needs no way in from Python, which saves time when compiling."""
    import numba

    wrapperless = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, **wrapperless)(function))


def lengthen(array: Array, rows: int) -> None:
    """Add rows of zeros in place, which the allocator can do without a copy. No view of the array may be in use."""
    if len(array) < rows:
        array.resize((rows, *array.shape[1:]), refcheck=False)


def widened(array: Array, size: int, axis: int = 0, fill: float = 0) -> Array:
    """`array`, extended with `fill` to at least `size` along `axis`."""
    if array.shape[axis] >= size:
        return array
    shape = (*array.shape[:axis], size, *array.shape[axis + 1 :])
    # Zeroed memory costs nothing until it is written, so spare room for keys is free.
    wider = np.full(shape, fill, array.dtype) if fill else np.zeros(shape, array.dtype)
    wider[tuple(map(slice, array.shape))] = array
    return wider
