"""Loads a command's code only when it runs, so that --help is instant."""

import gc
import os
from importlib import import_module
from typing import Any


def launch(command: str, flags: dict[str, Any]) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and idle threads spin
    gc.disable()
    import_module("stream.telemetry.logs").start_logging()
    main = import_module(f"stream.cli.{command}").main
    gc.freeze()  # modules live as long as the process, so the collector need never look at them
    gc.set_threshold(100_000)  # more than the messages of a batch, which are freed without its help
    gc.enable()
    main(**flags)
    gc.freeze()  # nor need it look at anything on the way out
