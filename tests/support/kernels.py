"""Calls the compiled helpers of kernels from Python, on single records."""

from functools import cache

import numpy as np

from detectors.arrays import kernel
from detectors.tuning import TUNING

PACKED = TUNING.packed[0]


@cache
def compiled(helper):
    """An `inlined` function has no way in from Python, so it is compiled again as a kernel."""
    return kernel(helper.py_func)


def record(dtype, **members):
    """Kernels change it in place."""
    new = np.zeros(1, dtype)[0]
    for name, value in members.items():
        new[name] = value
    return new


def table(dtype, shape, **members):
    new = np.zeros(shape, dtype)
    for name, values in members.items():
        new[name] = values
    return new
