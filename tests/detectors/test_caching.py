"""Kernels are compiled once, and again whenever something that is compiled into them changes."""

import importlib
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

from detectors.caching import Kernel

ROOT = Path(__file__).parents[2]
FILES = {
    "constants.py": "import numpy as np\nSCALE = 2\nOFFSETS = np.array([10])",
    "helpers.py": """
import constants
from detectors.arrays import inlined
@inlined
def scaled(x): return constants.SCALE * x
""",
    "kernels.py": """
from constants import OFFSETS
from detectors.arrays import kernel
from helpers import scaled
@kernel
def outer(x): return inner(x) + OFFSETS[0]
@kernel
def inner(x): return scaled(x)
@kernel
def unrelated(x): return -x
""",
    # The hook refuses writes whoever the user is. Permissions would not stop root.
    "main.py": """
import errno, os, sys
def refuse(event, arguments):
    if event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        raise OSError(errno.EROFS, "Read-only file system")
if "read-only" in sys.argv:
    sys.addaudithook(refuse)
from kernels import outer, unrelated
for each in (outer, unrelated):
    print(each(1.0 if "float" in sys.argv else 1), "loaded" if each.dispatcher.stats.cache_hits else "compiled")
""",
}


@pytest.fixture
def run(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path)}
    return lambda *words: subprocess.check_output(
        [sys.executable, "-B", "main.py", *words], cwd=tmp_path, env=environment, text=True
    ).splitlines()


def test_a_change_in_another_file_recompiles_only_the_kernels_that_hold_it(run, tmp_path):
    assert run() == ["12 compiled", "-1 compiled"]
    for name, old, new, expected in (
        ("helpers.py", "* x", "* x + 1", "13 compiled"),
        ("constants.py", "SCALE = 2", "SCALE = 3", "14 compiled"),
        ("constants.py", "[10]", "[20]", "24 compiled"),
        ("kernels.py", "return scaled(x)", "\n    return -scaled(x)", "16 compiled"),
    ):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
        assert run() == [expected, "-1 loaded"]


def test_kernels_load_or_compile_where_nothing_can_be_written(run):
    assert run("read-only") == run() == ["12 compiled", "-1 compiled"]
    assert run("read-only") == ["12 loaded", "-1 loaded"]
    assert run("read-only", "float") == ["12.0 compiled", "-1.0 compiled"]


def test_precompiling_reaches_every_kernel_and_the_next_process_compiles_none():
    script = "from tests.detectors.test_caching import survey; print(*survey(), sep='\\n')"
    for _ in range(2):
        unreached, compiled = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).splitlines()
    assert (unreached, compiled) == ("[]", "[]")


def survey():
    """In a process that has run nothing else. A kernel that others call is compiled into them."""
    importlib.import_module("stream.precompile").precompile()
    kernels = {
        member
        for package in map(importlib.import_module, ("detectors", "stream"))
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for member in vars(importlib.import_module(module.name)).values()
        if isinstance(member, Kernel) or hasattr(member, "py_func")
    }
    called = {name for each in kernels for name in each.py_func.__code__.co_names}
    kernels = [each for each in kernels if isinstance(each, Kernel)]
    assert kernels
    unreached = {each.__name__ for each in kernels if not each.dispatcher.signatures} - called
    return sorted(unreached), sorted(each.__name__ for each in kernels if each.dispatcher.stats.cache_misses)
