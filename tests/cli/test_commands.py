import csv
import os

import pytest

from stream.telemetry.terminal import plain
from tests.support.commands import isowatch, json_lines, write_lines
from tests.support.streams import events


@pytest.fixture
def spiked(rng, tmp_path):
    a, b, c = rng.normal(10, 1, (3, 1500))
    a[800], b[1000], c[1200] = 100, 100, 100
    return write_lines(tmp_path / "events.jsonl", [b"hello", *events(a=a, b=b, c=c)])


def blamed(done):
    return [alert["fields"][0]["name"] for alert in json_lines(done.stdout) if alert["status"] == "firing"]


def test_replay_writes_alerts_scores_and_a_summary(spiked, tmp_path):
    done = isowatch("replay", spiked, "--alerts", tmp_path / "a.jsonl", "--scores", tmp_path / "s.csv")
    alerts = json_lines((tmp_path / "a.jsonl").read_text())
    scores = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert [a["source"]["offset"] for a in alerts if a["status"] == "firing"] == [801, 1001, 1201]
    assert [row["offset"] for row in scores if row["anomalous"] == "1"] == ["801", "1001", "1201"]
    assert (len(scores), scores[0]["offset"], scores[0]["score"]) == (1500, "1", "")
    for part in ("1,500 in", "1 not_json", "Incidents: 3"):
        assert part in done.stderr


def test_a_flag_beats_a_variable_which_beats_the_config(spiked, tmp_path):
    config = tmp_path / "isowatch.toml"
    config.write_text('fields = ["a"]\nalerts_topic = "for another command"\n')
    with_variable = os.environ | {"ISOWATCH_FIELDS": "b"}
    assert blamed(isowatch("replay", "-", "--config", config, input=spiked.read_text())) == ["a"]
    assert blamed(isowatch("replay", spiked, "--config", config, env=with_variable)) == ["b"]
    assert blamed(isowatch("replay", spiked, "--config", config, "--fields", "c", env=with_variable)) == ["c"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--budget", "often"], "5/day"),
        (["--timezone", "Mars"], "Europe/Berlin"),
        (["--key", "hots"], "They have: a, b, c"),
        (["--config", "typo.toml"], "Did you mean 'budget'"),
        (["--scores", "events.jsonl"], "overwritten"),
    ],
)
def test_a_bad_setting_names_its_remedy(spiked, tmp_path, flags, cause):
    (tmp_path / "typo.toml").write_text('bugdet = "5/day"')
    assert cause in isowatch("replay", spiked, *flags, status=2, cwd=tmp_path).stderr


def test_users_text_cannot_drive_the_terminal():
    assert plain("[red]\x1b[2J\n").plain == r"[red]\x1b[2J\n"


def test_the_demo_explains_its_first_planted_fault():
    done = isowatch("demo", "--seconds", 20, "--listen", "127.0.0.1:0")
    assert "not durable" in done.stderr
    assert "Planted: a memory leak on web-3" in done.stderr
    assert json_lines(done.stdout)[0]["summary"].startswith("web-3: memory is")
