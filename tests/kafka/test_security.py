"""A broker that demands TLS or SASL, and allows only what it is told to."""

import base64
import json
import os
import shlex
import subprocess
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from threading import Thread
from types import SimpleNamespace

import pytest
from confluent_kafka import admin as kafka

from deploy.kafka import local
from tests.support.commands import background, eventually, isowatch
from tests.support.groups import Group, fleet, nameless, replayed

PASSWORD = "correct-horse-battery"
MODULES = "org.apache.kafka.common.security"


def certificate(folder, name, *signing):
    key, pem = folder / f"{name}.key", folder / f"{name}.pem"
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key]
    command = ["openssl", "req", "-x509", *new_key, "-out", pem, "-subj", f"/CN={name}", *signing]
    subprocess.run(command, check=True, capture_output=True)
    (folder / f"{name}.both").write_text(key.read_text() + pem.read_text())


@pytest.fixture(scope="module")
def secured(kafka_tools, tmp_path_factory):
    """Its plain listener is the administrator's. Everyone else is `watcher`, who may do anything, or `least`."""
    folder, (plain, tls, mutual, sasl) = tmp_path_factory.mktemp("tls"), (local.free_port() for _ in range(4))
    certificate(folder, "ca")
    for name in ("broker", "watcher"):
        leaf = "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"
        certificate(folder, name, "-CA", folder / "ca.pem", "-CAkey", folder / "ca.key", *leaf)
    ports = {"PLAINTEXT": plain, "TLS": tls, "MUTUAL": mutual, "SASL": sasl}
    listeners = ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())
    users = f'user_watcher="{PASSWORD}" user_least="{PASSWORD}"'
    settings = {
        "listeners": listeners + ",CONTROLLER://127.0.0.1:{controller}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.both",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl.plain.sasl.jaas.config": f"{MODULES}.plain.PlainLoginModule required {users};",
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": f"{MODULES}.scram.ScramLoginModule required;",
        "listener.name.sasl.oauthbearer.sasl.jaas.config": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker";',
        "listener.name.sasl.oauthbearer.connections.max.reauth.ms": 3_600_000,  # so a session ends with its token
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:watcher;User:CN=watcher",
    }
    with local.running(plain, settings=local.IMPATIENT | settings, brief=True) as (node,):
        yield SimpleNamespace(folder=folder, ports=ports, address=node.address)


@pytest.fixture
def group(secured, topic, tmp_path):
    return Group(secured.address, topic, tmp_path)


@pytest.fixture
def records(rng, group):
    group.send(records := fleet(rng, 400, spikes={300}))
    return records


def through(secured, listener, **settings):
    protocol = {
        "security.protocol": "SASL_SSL" if listener == "SASL" else "SSL",
        "ssl.ca.location": secured.folder / "ca.pem",
    }
    pairs = (f"{name.replace('_', '.')}={value}" for name, value in (protocol | settings).items())
    return ["--brokers", f"127.0.0.1:{secured.ports[listener]}", *(word for pair in pairs for word in ("-X", pair))]


def as_user(secured, name, password=PASSWORD, mechanism="PLAIN"):
    return through(secured, "SASL", sasl_mechanism=mechanism, sasl_username=name, sasl_password=password)


def test_tls(secured, group, records):
    group.drain(*through(secured, "TLS"))
    assert nameless(group.alerts()) == replayed(records)


def test_mutual_tls(secured, group, records):
    own = {
        "ssl_certificate_location": secured.folder / "watcher.pem",
        "ssl_key_location": secured.folder / "watcher.key",
    }
    assert "security settings" in group.drain(*through(secured, "MUTUAL"), status=1)
    group.drain(*through(secured, "MUTUAL", **own))
    assert nameless(group.alerts()) == replayed(records)


def test_scram_with_a_password_from_a_file(secured, group, records, tmp_path):
    credential = kafka.ScramCredentialInfo(kafka.ScramMechanism.SCRAM_SHA_512, 4096)
    user = kafka.UserScramCredentialUpsertion("watcher", credential, PASSWORD.encode())
    group.admin.alter_user_scram_credentials([user])["watcher"].result()
    (tmp_path / "password").write_text(PASSWORD + "\n")
    group.drain(*as_user(secured, "watcher", f"${{file:{tmp_path / 'password'}}}", "SCRAM-SHA-512"))
    assert nameless(group.alerts()) == replayed(records)


def test_a_password_from_the_environment_shows_nowhere(secured, group, records, tmp_path):
    command = group.command(*as_user(secured, "watcher", "${env:SECRET}"))
    with background(tmp_path / "log", *command, env=os.environ | {"SECRET": PASSWORD}) as worker:
        group.await_done()
        shown = [worker.get("/metrics")[1], worker.get("/")[1]]
        worker.stop()
    assert nameless(group.alerts()) == replayed(records)
    assert PASSWORD not in repr([*shown, worker.log.read_text(), group.alerts(), group.state()])


def test_errors_name_the_cause_and_no_secret(secured, group, records):
    wrong = group.drain(*as_user(secured, "watcher", "wrong-horse"), status=1)
    assert "Invalid username or password" in wrong
    assert "wrong-horse" not in wrong
    misplaced = isowatch(
        *group.command("-X", "sasl.mechanism=${env:SECRET}", "-X", "security.protocol=SASL_SSL"),
        env=os.environ | {"SECRET": PASSWORD},
        status=2,
    )
    assert "[hidden]" in misplaced.stderr
    assert PASSWORD not in misplaced.stderr
    assert "variable UNSET, which is not set" in group.drain("-X", "sasl.password=${env:UNSET}", status=2)


def test_oauth_tokens_are_refreshed(secured, group, rng):
    expiries = []

    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            expiries.append(int(time.time()) + 6)
            parts = [{"alg": "none"}, {"sub": "watcher", "iat": expiries[-1] - 7, "exp": expiries[-1]}]
            token = "".join(
                base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
            )
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": token}).encode())

    records = fleet(rng, 600, spikes={300, 500})
    group.send(records[:4800])
    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as issuer:
        Thread(target=issuer.serve_forever, daemon=True).start()
        oidc = {"method": "oidc", "client_id": "watcher", "client_secret": PASSWORD}
        oidc["token_endpoint_url"] = f"http://127.0.0.1:{issuer.server_port}"
        settings = {f"sasl_oauthbearer_{name}": value for name, value in oidc.items()}
        with group.worker(*through(secured, "SASL", sasl_mechanism="OAUTHBEARER", **settings)) as worker:
            group.await_done()
            last_so_far = max(expiries)
            eventually(lambda: time.time() > last_so_far + 1)
            group.send(records[4800:])
            group.await_done()
            worker.stop()
        issuer.shutdown()
    assert nameless(group.alerts()) == replayed(records)


def administer(group, commands):
    """Do what Kafka's tools would do with these commands. Returns the permissions granted."""
    granted = set()
    for words in filter(None, (shlex.split(line, comments=True) for line in commands.splitlines())):
        pairs = list(pairwise(words))
        flags = dict(pairs)
        if words[0] == "kafka-topics.sh":
            settings = dict(value.split("=") for flag, value in pairs if flag == "--config")
            group.topics.ensure(flags["--topic"], int(flags["--partitions"]), settings)
            continue
        kinds = {"--topic": "TOPIC", "--group": "GROUP", "--transactional-id": "TRANSACTIONAL_ID"}
        ((kind, name),) = ((kind, flags[flag]) for flag, kind in kinds.items() if flag in flags)
        pattern = flags.get("--resource-pattern-type", "literal")
        for operation in (value for flag, value in pairs if flag == "--operation"):
            granted.add((operation, name.replace(group.name, "G").replace(group.topic, "T")))
            constant = operation.replace("Configs", "_Configs")
            acl = kafka.AclBinding(kind, name, pattern, flags["--allow-principal"], "*", constant, "ALLOW")
            group.admin.create_acls([acl])[acl].result()
    return granted


@pytest.mark.parametrize("repartition", ["never", "always"])
def test_check_lists_the_least_that_a_worker_needs(secured, group, records, repartition):
    least = [*as_user(secured, "least"), "--repartition", repartition]
    check = ["check", "--topic", group.topic, "--key", "host", *least]
    assert "none that you may see" in group.drain(*least, status=1)
    commands = isowatch(*check, status=1).stdout
    granted = administer(group, commands)
    stateful = {(operation, "G.state") for operation in ("Read", "Write", "DescribeConfigs")}
    routed = {(operation, "G.repartition") for operation, _ in stateful} | {("Read", "G.router")}
    direct = {("Read", "T"), ("Read", "G"), ("Write", "G."), ("Write", "T.alerts"), ("Write", "G.dead"), *stateful}
    assert granted == direct | (routed if repartition == "always" else set())
    assert isowatch(*check).stdout == ""
    group.drain(*least)
    assert group.pages() == [(300, "h0")]


def test_a_dry_run_needs_only_to_read_the_topic(secured, group, records):
    administer(group, f"kafka-acls.sh --allow-principal User:least --operation Read --topic {group.topic}")
    printed = isowatch(*group.command(*as_user(secured, "least"), "--dry-run", "--exit-at-end")).stdout
    assert len(printed.splitlines()) == len(replayed(records)) > 0
    assert "`isowatch check` lists what to ask for" in group.drain(*as_user(secured, "least"), status=1)
