"""Filters, the schema, and the subscriber that the docs show."""

import json
import os
import re
import subprocess
import sys

import msgspec
import pytest
from jsonschema import Draft202012Validator, ValidationError

from stream.alerts.message import Storm
from stream.alerts.schema import schema
from stream.sinks.selection import Filter
from tests.support.alerts import alert
from tests.support.commands import ANY_PORT, isowatch, json_lines, write_lines
from tests.support.kafka import read_all
from tests.support.servers import ROOT
from tests.support.streams import eventful, replay, timed

ALERTS = [
    alert("a"),
    alert("a", "resolved"),
    alert("b", severity="critical"),
    alert(None, severity="info", kind="drift"),
    alert(None, severity="critical", storm=Storm(30, ("b",))),
]


@pytest.mark.parametrize(
    ("wanted", "passed"),
    [
        (Filter(), [0, 1, 2, 3, 4]),
        (Filter("warning"), [0, 1, 2, 4]),
        (Filter("critical"), [2, 4]),
        (Filter(keys=("a",)), [0, 1, 4]),
        (Filter(status="resolved"), [1]),
    ],
)
def test_filters(wanted, passed):
    assert [number for number, each in enumerate(ALERTS) if wanted.passes(each)] == passed


def test_the_detectors_key_is_not_taken_for_a_filter(tmp_path, subscribe, publish):
    publish(*ALERTS[:4], "no alert")
    (tmp_path / "shared.toml").write_text('key = "host"\nstatus = "firing"')
    command = (*subscribe, "--exit-at-end", "--config", tmp_path / "shared.toml")
    done = isowatch(*command, "--severity", "warning", env=os.environ | {"ISOWATCH_KEY": "host"})
    assert [each["key"] for each in json_lines(done.stdout)] == ["a", "b"]
    assert "offset 4 is no alert" in done.stderr
    assert [each["key"] for each in json_lines(isowatch(*command, "--key", "b").stdout)] == ["b"]


def test_subscribing_loads_no_compiler():
    script = "import stream.cli.alerts, stream.cli.forward, sys; print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_the_shipped_schema_is_current():
    assert isowatch("alerts", "--schema").stdout == json.dumps(schema(), indent=2) + "\n", "run `make generated`"
    Draft202012Validator.check_schema(schema())


def test_what_is_published_fits_the_schema(rng, tmp_path, brokers, topic):
    where = ("--brokers", brokers, "--topic", topic)
    isowatch("send", write_lines(tmp_path / "e.jsonl", eventful(rng)), *where)
    isowatch("run", *where, "--key", "host", "--keep", "zone", "--from", "beginning", "--exit-at-end", *ANY_PORT)
    alerts = [json.loads(message.value()) for message in read_all(brokers, f"{topic}.alerts")]

    # Windows, a storm and a silence: 20 hosts report each minute, all fail at once, and later one stops.
    reports = [(minute, host) for minute in range(700) for host in range(20) if host or minute < 600]
    cpu = [rng.normal(1000 if 500 <= minute < 505 else 10, 1) for minute, _ in reports]
    records = timed([60 * minute for minute, _ in reports], host=[f"h{host}" for _, host in reports], cpu=cpu)
    alerts += json.loads(msgspec.json.encode(replay(records, key="host", window=60).alerts))

    validator = Draft202012Validator(schema())
    for each in alerts:
        validator.validate(each)
    assert {member for each in alerts for member in each} == set(schema()["properties"])
    assert {"outlier", "silence"} <= {each["kind"] for each in alerts}
    with pytest.raises(ValidationError):
        validator.validate(alerts[0] | {"severity": "dire"})


def test_the_subscriber_in_the_docs_works(brokers, topic, publish):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/alerts.md").read_text(), re.S)[1]
    assert len(list(filter(None, code.splitlines()))) <= 10
    publish(alert("quiet", severity="info"), alert("a"))
    code = code.replace("localhost:9092", brokers).replace("metrics.alerts", topic)
    with subprocess.Popen([sys.executable, "-uc", f"import signal; signal.alarm(90)\n{code}"], stdout=-1) as process:
        first = process.stdout.readline()
        process.kill()
    assert first == b"warning a is firing\n"
