"""A marked password in every place that takes one, with failures and the client's debug log, shows in no output."""

import base64
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import quote

import msgspec
import pytest

from deploy.kafka.local import free_port
from stream import secrets
from tests.support.alerts import alert
from tests.support.commands import COMMAND, background, eventually
from tests.support.groups import fleet
from tests.support.kafka import produce
from tests.support.registry import running_registry
from tests.support.servers import receiving

MARK = "Zq7marked"
PASSWORD = f"{MARK}/p@ss wörd"
IN_URL = f"user:{quote(PASSWORD, safe='')}@"
ENVIRONMENT = os.environ | {"SECRET": PASSWORD}
CLIENT_SECRETS = (
    *("sasl.password", "ssl.key.password", "ssl.keystore.password", "sasl.oauthbearer.client.secret"),
    *("sasl.oauthbearer.config", "sasl.oauthbearer.assertion.private.key.passphrase"),
)


def assert_clean(*outputs):
    for output in outputs:
        assert MARK not in output
        assert base64.b64encode(f"user:{MARK}".encode()).decode()[:16] not in output


def client_flags(*settings):
    return [word for setting in (*settings, "debug=all") for word in ("-X", setting)]


@pytest.mark.parametrize("place", ["url", "setting"])
def test_a_worker_whose_registry_fails_shows_no_password(rng, group, tmp_path, place):
    group.send(fleet(rng, 50))
    with running_registry() as registry:
        url = registry.url.replace("//", f"//{IN_URL}")
        flags = {
            "url": ["--schema-registry", "${env:URL}"],
            "setting": [
                "--schema-registry",
                registry.url,
                f"--registry-setting=basic.auth.user.info=user:{PASSWORD}",
            ],
        }[place]
        flags += client_flags(*(f"{name}={PASSWORD}" for name in CLIENT_SECRETS))
        with background(tmp_path / "log", *group.command(*flags), env=os.environ | {"URL": url}) as worker:
            group.await_done()
            registry.failures = [503] * 1000
            produce(group.brokers, group.topic, [bytes([0, 0, 0, 0, 7, 1])])
            eventually(lambda: "status 503" in worker.get("/readyz")[1])
            pages = [worker.get(path)[1] for path in ("/", "/metrics", "/readyz")]
            registry.failures = []
            group.await_done()
            worker.stop()
    assert "[thrd:" in worker.log.read_text()  # the client's debug log is printed
    assert_clean(worker.log.read_text(), *pages, repr(group.state()), repr(group.alerts()))


def test_a_forwarder_shows_no_password(group, tmp_path):
    group.topics.ensure(group.topic)
    produce(group.brokers, group.topic, [msgspec.json.encode(alert("a"))])
    command = "alerts", "--brokers", group.brokers, "--topic", group.topic, "--from", "beginning"
    with receiving() as receiver:
        receiver.status, url = 503, f"{receiver.url.replace('//', f'//{IN_URL}')}/{MARK}?token={MARK}"
        for target in ("--webhook", "--alertmanager"):
            flags = target, url, "--header", f"Authorization=Bearer {MARK}", "--metrics", "127.0.0.1:0"
            with background(tmp_path / "log", *command, *flags, *client_flags(f"sasl.password={MARK}")) as forwarder:
                eventually(lambda: "HTTP status 503" in forwarder.log.read_text())
                assert_clean(forwarder.get("/metrics")[1], forwarder.log.read_text())


REFUSED = [
    ["--schema-registry", f"user:{MARK}@127.0.0.1:1"],
    ["--schema-registry", f"ftp://user:{MARK}@127.0.0.1:1,http://user:{MARK}2@127.0.0.1:1"],
    ["--schema-registry", "http://127.0.0.1:1", "--registry-setting", f"basic.auth.user.info={MARK}"],
    ["--schema-registry", "http://127.0.0.1:1", "--registry-setting", "timeout=${env:SECRET}"],
    [
        "--schema-registry",
        "http://127.0.0.1:1",
        "--registry-setting",
        f"bearer.auth.token={MARK}",
        "--registry-setting",
        "bearer.auth.credentials.source=wrong",
    ],
    client_flags("security.protocol=${env:SECRET}"),
    client_flags("security.protocol=SSL", f"ssl.key.pem={PASSWORD}", f"ssl.key.password={PASSWORD}"),
    client_flags(f'sasl.jaas.config=Module required password="{PASSWORD}";'),
    client_flags(f"sasl.pasword={PASSWORD}"),
    ["-X", f"sasl.password:{MARK}"],
    client_flags(
        *("security.protocol=SASL_PLAINTEXT", "sasl.mechanism=OAUTHBEARER"),
        *("enable.sasl.oauthbearer.unsecure.jwt=true", f"sasl.oauthbearer.config=principal=a {PASSWORD}"),
    ),
]


def test_a_refused_setting_is_not_quoted():
    command = [COMMAND, "check", "--brokers", f"127.0.0.1:{free_port()}", "--topic", "t"]
    run = partial(subprocess.run, capture_output=True, text=True, env=ENVIRONMENT)
    with ThreadPoolExecutor(4) as threads:
        for done in threads.map(run, ([*command, *flags] for flags in REFUSED)):
            assert done.returncode in (1, 2)
            assert "Error" in done.stderr
            assert_clean(done.stdout, done.stderr)


def test_any_library_at_any_level_and_any_traceback_is_redacted():
    script = """
import logging, threading, warnings
from stream import secrets
from stream.telemetry.logs import start_logging
start_logging()
logging.getLogger().setLevel(logging.DEBUG)
(password,) = secrets.resolved({"sasl.password": "${env:SECRET}"}).values()
logging.getLogger("library").debug("signing in with %r", password, exc_info=ValueError(password))
warnings.warn(password)
threading.Thread(target=int, args=[password]).start()
float(password)
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=ENVIRONMENT).stderr
    assert said.count(secrets.HIDDEN) == 5
    assert_clean(said)
