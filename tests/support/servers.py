"""Real Prometheus and Alertmanager, and a receiver of webhooks, all on loopback."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
import requests
import yaml

from deploy.kafka.local import free_port
from tests.support.commands import eventually

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def program(*names):
    """The first of these on the PATH."""
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"the PATH has no {' or '.join(names)}")
    return found


def read_yaml(path):
    return yaml.safe_load((DEPLOY / path).read_text())


@contextmanager
def prometheus(folder, *targets):
    """With the shipped rules. Yields its URL."""
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(DEPLOY / "prometheus/rules.yml")],
        "scrape_configs": [{"job_name": "isowatch", "static_configs": [{"targets": list(targets)}]}],
    }
    with _server(program("prometheus"), folder, config, free_port(), f"--storage.tsdb.path={folder}") as url:
        yield url


@contextmanager
def alertmanager(folder, receiver, port=None):
    """With the shipped config, made quicker. Yields its URL."""
    config = read_yaml("alertmanager/alertmanager.yml")
    config["route"] |= {"group_wait": "1s", "group_interval": "1s"}
    config["receivers"][0]["webhook_configs"] = [{"url": receiver.url}]
    command, flags = program("prometheus-alertmanager", "alertmanager"), ["--cluster.listen-address="]
    with _server(command, folder, config, port or free_port(), f"--storage.path={folder}", *flags) as url:
        yield url


@contextmanager
def _server(command, folder, config, port, *flags):
    folder.mkdir()
    (folder / "config.yml").write_text(yaml.safe_dump(config))
    arguments = [command, f"--config.file={folder}/config.yml", f"--web.listen-address=127.0.0.1:{port}", *flags]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(arguments, stdout=log, stderr=log)

    def ready():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/-/ready").ok

    try:
        eventually(ready)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


class Receiver(HTTPServer):
    """Answers with `status`, and keeps the posts that it accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.status = f"http://127.0.0.1:{self.server_port}", 200
        self.bodies, self.requests = [], []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        self.server.requests.append((self.path, self.headers))
        if status == 200:
            self.server.bodies.append(body)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    with Receiver() as receiver:
        Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
