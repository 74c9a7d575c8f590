"""Loads a command's code only when it runs, so that --help is instant."""

import gc
import os
import sys
from importlib import import_module
from typing import Any


def launch(command: str, flags: dict[str, Any]) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and idle threads spin
    gc.disable()
    import_module("stream.observe.terminal").start_logging()
    main = import_module(f"stream.cli.{command}").main
    if "numba" in sys.modules:
        _spare_numba_its_blas()
    gc.freeze()  # modules live as long as the process, so the collector need never look at them
    gc.set_threshold(100_000)  # more than the messages of a batch, which are freed without its help
    gc.enable()
    main(**flags)
    gc.freeze()  # nor need it look at anything on the way out


def _spare_numba_its_blas() -> None:
    """numba imports scipy.linalg to see whether kernels could use BLAS. Ours must not, and the look takes 0.1 s."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        import_module("numba.np.arraymath")
        del sys.modules[blas]
