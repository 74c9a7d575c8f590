"""What can be checked of the image, the Compose file and the manifests with no container engine."""

import importlib
import json
import pkgutil
import subprocess
import sys

import kubernetes_validate
import pytest
import yaml
from numba.core.dispatcher import Dispatcher

from stream.cli.commands import isowatch
from stream.precompile import precompile
from tests.support.commands import background, eventually
from tests.support.kafka import read_all
from tests.support.servers import DEPLOY, read_yaml

SERVICES = read_yaml("compose.yml")["services"]
MANIFESTS = [
    manifest
    for name in read_yaml("kubernetes/kustomization.yaml")["resources"]
    for manifest in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())
]
PODS = [manifest["spec"]["template"]["spec"] for manifest in MANIFESTS if manifest["kind"] == "Deployment"]

# Whatever the user, nothing can be written: permissions would not stop root.
READ_ONLY = """
import errno, os, sys
def refuse(event, arguments):
    if sys.argv[1] == "read-only" and event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
from doubling import double
print(double(2), len(double.stats.cache_hits))
"""


def parsed(name, *arguments):
    return isowatch.commands[name].make_context(name, list(arguments), isowatch.make_context("", [name])).params


def test_compose_publishes_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}


def test_the_compose_services_fit_together(monkeypatch):
    worker = parsed(*SERVICES["isowatch"]["command"])
    for name, value in SERVICES["forwarder"]["environment"].items():
        monkeypatch.setenv(name, value)
    forwarder = parsed(*SERVICES["forwarder"]["command"])
    assert SERVICES["traffic"]["command"] == [worker["brokers"], worker["topic"]]
    assert forwarder["topic"] == f"{worker['topic']}.alerts"
    (job,) = read_yaml("prometheus/prometheus.yml")["scrape_configs"]
    assert f"forwarder:{forwarder['metrics'][1]}" in job["static_configs"][0]["targets"]
    for service in SERVICES.values():
        assert all((DEPLOY / volume.partition(":")[0]).is_dir() for volume in service.get("volumes", ()))


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda manifest: manifest["kind"])
def test_a_manifest_fits_the_kubernetes_schema(manifest):
    kubernetes_validate.validate(manifest, "1.33", strict=True)


@pytest.mark.parametrize("pod", PODS, ids=lambda pod: pod["containers"][0]["name"])
def test_a_pods_command_takes_its_config(pod):
    arguments = (word.replace("/etc/isowatch", str(DEPLOY / "kubernetes")) for word in pod["containers"][0]["args"])
    assert parsed(*arguments)["brokers"] == "kafka:9092"


def test_the_traffic_reaches_a_real_broker(tmp_path, brokers, topic):
    with background(tmp_path / "log", "-m", "stream.traffic", brokers, topic, command=sys.executable) as traffic:
        eventually(lambda: "Planted: a memory leak on web-3" in traffic.log.read_text())
        traffic.stop()
    reports = [json.loads(message.value()) for message in read_all(brokers, topic)]
    memory = [report["memory"] for report in reports if report["host"] == "web-3"]
    assert memory[400] > 1.4 * max(memory[:400])


def test_kernels_load_or_compile_where_nothing_can_be_written(tmp_path):
    (tmp_path / "doubling.py").write_text("from detectors.arrays import kernel\n@kernel\ndef double(x): return 2 * x")

    def result_and_cache_hits(disk):
        return subprocess.check_output([sys.executable, "-Bc", READ_ONLY, disk], cwd=tmp_path, text=True).strip()

    assert list(map(result_and_cache_hits, ["read-only", "writable", "read-only"])) == ["4 0", "4 0", "4 1"]


def test_precompiling_reaches_every_kernel():
    script = "from tests.deploy.test_containers import unreached; print(unreached())"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=DEPLOY.parent, text=True) == "[]\n"


def unreached():
    """In a process that has run nothing else. A kernel that others call is compiled into them."""
    precompile()
    kernels = {
        member
        for package in map(importlib.import_module, ("detectors", "stream"))
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for member in vars(importlib.import_module(module.name)).values()
        if isinstance(member, Dispatcher)
    }
    assert kernels
    called = {name for each in kernels for name in each.py_func.__code__.co_names}
    return sorted({each.__name__ for each in kernels if not each.signatures} - called)
