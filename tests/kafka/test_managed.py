"""A real broker under the documented rules of managed services. No service itself is reached."""

import os
import shlex
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from deploy.kafka import local
from stream.errors import BadSetting
from stream.kafka import iam
from tests.support.commands import background, eventually, isowatch
from tests.support.groups import Group, fleet, nameless, replayed
from tests.support.kafka import produce, read_all
from tests.support.proxy import DESCRIBE_CONFIGS, TRANSACTION_APIS, Proxy

MODULE = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
# The signer takes these and asks nobody.
AWS = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
CREDENTIALS = {"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "MADEUPKEY", "AWS_SECRET_ACCESS_KEY": "made-up-secret"}
WITH_SHORT_TOKENS = """
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from stream.cli import main
MSKAuthTokenProvider.DEFAULT_TOKEN_EXPIRY_SECONDS = 5
main()
"""


@pytest.fixture(scope="module")
def service(kafka_tools, tmp_path_factory):
    local.fetch_jars()
    plugins, (plain, sasl) = tmp_path_factory.mktemp("plugins"), (local.free_port() for _ in range(2))
    sources = Path(__file__).with_name("plugins").glob("*.java")
    subprocess.run(["javac", "-proc:none", "-cp", f"{local.JARS}/*", "-d", plugins, *sources], check=True)
    listeners = f"PLAINTEXT://127.0.0.1:{plain},IAM://127.0.0.1:{sasl}"
    settings = {
        "listeners": listeners + ",CONTROLLER://127.0.0.1:{controller}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,IAM:SASL_PLAINTEXT",
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.iam.oauthbearer.sasl.jaas.config": f'{MODULE} required unsecuredLoginStringClaim_sub="broker";',
        "listener.name.iam.oauthbearer.sasl.server.callback.handler.class": "IamValidator",
        "listener.name.iam.oauthbearer.connections.max.reauth.ms": 3_600_000,  # so a session ends with its token
        "create.topic.policy.class.name": "ServicePolicy",
    }
    with local.running(plain, settings=local.IMPATIENT | settings, brief=True, plugins=plugins) as (node,):
        yield SimpleNamespace(address=node.address, iam=f"127.0.0.1:{sasl}")


def group_on(service, name, logs):
    return Group(service.address, f"{name}-{uuid.uuid4().hex[:8]}", logs)


def check(group, *flags, status=0):
    brokers = () if "--brokers" in flags else ("--brokers", group.brokers)
    return isowatch("check", *brokers, "--topic", group.topic, "--key", "host", *flags, status=status)


def environment(*more):
    own = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return own | AWS | {name: value for each in more for name, value in each.items()}


@pytest.mark.parametrize(
    ("name", "segment_bytes", "largest"),
    [("confluent", 50 * 2**20, 8 * 2**20), ("serverless", 2**30, 8 * 2**20), ("express", 2**30, 16_000_000)],
)
def test_run_creates_the_topics_that_check_promised(rng, service, tmp_path, name, segment_bytes, largest):
    """The first case also meets a cluster that has no group coordinator yet."""
    group = group_on(service, name, tmp_path)
    group.send(fleet(rng, 400, spikes={300}))
    commands = [shlex.split(line, comments=True) for line in check(group, "--repartition", "always").stdout.split("\n")]
    group.drain("--repartition", "always")
    assert group.pages() == [(300, "h0")]
    assert len(list(filter(None, commands))) == 4
    for words in filter(None, commands):
        promised = dict(word.split("=") for word in words if "=" in word)
        assert promised.items() <= group.topics.settings(words[words.index("--topic") + 1]).items()
    state = group.topics.settings(group.state_topic)
    assert (state["cleanup.policy"], int(state["segment.bytes"])) == ("compact", segment_bytes)
    assert group.topics.largest_record(f"{group.name}.repartition") == largest


def test_check_fails_where_run_would(service, tmp_path):
    group = group_on(service, "uncompacted", tmp_path)
    group.send([])
    assert "'cleanup.policy' may not be 'compact'" in check(group, status=1).stdout
    assert "'cleanup.policy' may not be 'compact'" in group.drain(status=1)


def test_a_record_that_the_repartition_topic_would_refuse_is_a_dead_letter(rng, group):
    records = fleet(rng, 400, spikes={300})
    group.topics.ensure(f"{group.name}.repartition", 1, {"max.message.bytes": "1000000"})
    group.send(records[:1000])
    produce(group.brokers, group.topic, [rng.bytes(999_900)])
    group.send(records[1000:])
    assert "raise max.message.bytes" in group.drain("--repartition", "always")
    (letter,) = (dict(message.headers()) for message in read_all(group.brokers, f"{group.name}.dead"))
    assert (letter["isowatch.offset"], letter["isowatch.reason"]) == (b"1000", b"too_large")
    assert group.pages() == [(300, "h0")]


def test_iam_tokens_come_from_the_signer_and_are_refreshed(rng, service, tmp_path):
    group, records = group_on(service, "serverless", tmp_path), fleet(rng, 600, spikes={300, 500})
    group.send(records[:4800])
    flags = "--brokers", service.iam, "-X", "sasl.mechanism=AWS_MSK_IAM", "-X", "security.protocol=SASL_PLAINTEXT"
    arguments = "-c", WITH_SHORT_TOKENS, *group.command(*flags, "-X", "debug=security")
    with background(tmp_path / "log", *arguments, command=sys.executable, env=environment(CREDENTIALS)) as worker:
        group.await_done()
        time.sleep(5)  # every token so far expires
        group.send(records[4800:])
        group.await_done()
        eventually(lambda: worker.ready)
        worker.stop()
    assert nameless(group.alerts()) == replayed(records)
    assert "OAUTHBEARER" in (log := worker.log.read_text())
    assert "made-up-secret" not in log
    assert "aHR0cHM6Ly9rYWZrYS" not in log  # how every token begins

    def refused(*variables, status=1):
        return isowatch(*group.command(*flags), env=environment(*variables), status=status).stderr

    assert "invalid_token" in refused(CREDENTIALS, {"AWS_ACCESS_KEY_ID": "ANOTHERKEY"})
    assert "Check that this process has AWS credentials" in refused({"AWS_REGION": "eu-west-1"})
    assert "Set AWS_REGION" in refused(status=2)


def test_the_region_is_read_from_the_brokers_names(monkeypatch):
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name, raising=False)
    assert iam.region_of("b-1.demo.a1b2c3.c2.kafka.us-east-2.amazonaws.com:9098") == "us-east-2"
    assert iam.region_of("boot-a1b2c3.c1.kafka-serverless.eu-north-1.amazonaws.com:9098") == "eu-north-1"
    with pytest.raises(BadSetting):
        iam.region_of("kafka.internal:9098")


def test_a_service_without_describe_configs_or_transactions_is_told_what_to_set(rng, group, node):
    group.send(records := fleet(rng, 400, spikes={300}))
    with closing(Proxy(node)) as proxy:
        proxy.unsupported = {DESCRIBE_CONFIGS, *TRANSACTION_APIS}
        through, plainly = ("--brokers", proxy.address), ("--delivery", "at-least-once")
        assert "Use --delivery at-least-once" in check(group, *through, status=1).stderr
        assert "Use --delivery at-least-once" in group.drain(*through, status=1)
        said = group.drain(*through, *plainly)
        assert f"{group.state_topic}. Make sure that it has cleanup.policy=compact" in said
        assert "cleanup.policy=compact" in check(group, *through, *plainly).stdout
    assert nameless(group.alerts()) == replayed(records)
