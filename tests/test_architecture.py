import subprocess
import sys

IMPORT_ALL = """
import importlib, pkgutil, sys
package = importlib.import_module(sys.argv[1])
for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    importlib.import_module(module.name)
print(*sys.modules)
"""


def loaded_by(script, *arguments):
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    return {name.partition(".")[0] for name in printed.split()}


def test_the_core_touches_no_client():
    assert not loaded_by(IMPORT_ALL, "detectors") & {"stream", "confluent_kafka", "prometheus_client"}
    assert not loaded_by(IMPORT_ALL, "stream.pipeline") & {"confluent_kafka", "prometheus_client"}


def test_help_loads_nothing_heavy():
    assert not loaded_by("import stream.cli, sys; print(*sys.modules)") & {"numpy", "confluent_kafka", "rich"}
