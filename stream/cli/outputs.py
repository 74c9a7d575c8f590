"""Output files, which a command that fails leaves as they were."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from stream.errors import Failure


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """An existing file is only replaced at the end. A new one, a pipe or a device can be read as it is written."""
    target = path.resolve()
    exists = target.is_file() and target.stat().st_size > 0 and not str(path).startswith(("/dev/", "/proc/"))
    draft = target.with_name(f".{target.name}.{os.getpid()}") if exists else path
    try:
        file = draft.open("wb")
    except OSError as error:
        raise Failure(f"Cannot write {path}: {error.strerror}.") from None
    try:
        with file:
            if exists:
                shutil.copymode(target, draft)
            yield file
        if exists:
            draft.replace(target)
    finally:
        if exists:
            draft.unlink(missing_ok=True)
