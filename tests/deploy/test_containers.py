"""What can be checked of the image, the Compose file and the manifests with no container engine."""

import json
import sys

import kubernetes_validate
import pytest
import yaml

from stream.cli.commands import isowatch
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
