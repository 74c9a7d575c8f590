"""The layers of docs/architecture.md."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A module may import from its own layer, and from those before it.
LAYERS = (
    "detectors",
    "stream.errors",
    "stream.secrets",
    "stream.config",
    "stream.formats",
    "stream.alerts",
    "stream.pipeline",
    "stream.state",
    "stream.reference",
    "stream.evaluation",
    "stream.telemetry",
    "stream.web",
    "stream.kafka",
    "stream.sinks",
    "stream.cli",
    "stream.precompile",
    "stream.traffic",
    "isowatch",
)
CLIENTS = {"confluent_kafka", "prometheus_client", "requests"}

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("detectors", "stream", "isowatch")
    for path in (ROOT / package).rglob("*.py")
}


def imported(node):
    """At any depth, inside functions too. Imports that only a type checker follows do not count."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (name if (name := f"{node.module}.{alias.name}") in MODULES else node.module for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


IMPORTS = {name: set(imported(ast.parse(path.read_text()))) & MODULES.keys() for name, path in MODULES.items()}


def layer(module):
    found = [i for i, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}.")]
    assert found, f"Give {module} a place in LAYERS, and in docs/architecture.md."
    return found[0]


def test_imports_only_go_down_the_layers():
    assert [f"{a} imports {b}" for a in sorted(IMPORTS) for b in IMPORTS[a] if layer(b) > layer(a)] == []


def test_there_is_no_import_cycle():
    TopologicalSorter(IMPORTS).prepare()  # raises CycleError, which lists one


def loaded_by(*modules):
    script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    return {name.partition(".")[0] for name in printed.split()}


def test_the_core_touches_no_client():
    core = (name for name in MODULES if name.startswith(("detectors", "stream.pipeline", "stream.state")))
    assert not loaded_by(*core) & CLIENTS


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("stream.cli", {"numpy", "confluent_kafka", "rich"}),  # so that --help is instant
        ("stream.cli.replay", {"river", "sklearn", "confluent_kafka"}),
        ("isowatch", {"river", "sklearn", "pandas", "click", *CLIENTS}),
    ],
)
def test_an_import_loads_only_what_it_needs(module, heavy):
    assert not loaded_by(module) & heavy
