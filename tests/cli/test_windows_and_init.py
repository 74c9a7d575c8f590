import csv
import tomllib

import numpy as np
import pytest

from stream.cli.scores import as_text
from tests.support.commands import isowatch, json_lines, write_lines
from tests.support.streams import timed


@pytest.fixture
def payments(rng, tmp_path):
    n = 6000
    seconds = np.arange(n) * 2.0
    seconds[[1000, 2000]] = 0, 3e9
    columns = {
        "shop": ["=1+1", "007"] * (n // 2),
        "amount": rng.normal(40, 5, n) + 900 * (np.arange(n) == 5501),
        "merchant code": rng.choice([5411, 5812], n),
        "payment_id": range(n),
    }
    return write_lines(tmp_path / "payments.jsonl", timed(seconds, **columns))


def test_replay_with_windows(payments, tmp_path):
    outputs = "--scores", tmp_path / "s.csv", "--flagged", tmp_path / "f.jsonl", "--keep", "payment_id"
    done = isowatch("replay", payments, "--key", "shop", "--window", "1m", "--aggregate", "spent=sum(amount)", *outputs)
    assert "398 closed, 2 left open; late events: 1" in done.stderr
    assert "Strays:    2 " in done.stderr
    flagged = json_lines((tmp_path / "f.jsonl").read_text())
    (planted,) = [f for f in flagged if f["window"]["first_offset"] <= 5501 <= f["window"]["last_offset"]]
    assert (planted["key"], planted["kept"]) == ("007", {"payment_id": planted["window"]["last_offset"]})
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert (len(rows), {row["key"] for row in rows}) == (398, {"'=1+1", "'007"})
    assert max(float(row["spent"]) for row in rows) == pytest.approx(planted["fields"][0]["value"])
    assert sum(row["anomalous"] == "1" for row in rows) == len(flagged)


def test_users_text_stays_text_in_a_spreadsheet():
    left_alone = ["web-3", "42", "nan", "3M"]
    assert list(map(as_text, left_alone)) == left_alone
    for text in ("=A1", "+1", "-2+3", "@SUM(1)", " =1", "007", "1e5", "3/4", str(2**63)):
        assert as_text(text) == f"'{text}"
    assert as_text('a;=1,"b"') == '"a;=1,""b"""'


def test_init_gives_every_role_in_a_config_that_works(payments, tmp_path):
    config = isowatch("init", payments).stdout
    for line in (
        '# amount = "number"',
        '# payment_id = "ignored"  # an identifier',
        "# timestamp is the time",
        '# key = "shop"',
    ):
        assert line in config
    edited = config.replace('# "merchant code" = "number"', '"merchant code" = "category"').replace("# key", "key")
    (tmp_path / "c.toml").write_text(edited)
    assert "category: merchant code" in isowatch("replay", payments, "--config", tmp_path / "c.toml").stderr


def test_init_repeats_the_settings_that_it_was_given(payments):
    flags = "--window", "1h", "--aggregate", "big=count() where amount >= 9", "--no-silence", "--budget", "2/day"
    assert tomllib.loads(isowatch("init", payments, *flags).stdout) == {
        "window": "1h",
        "silence": False,
        "budget": "2/day",
        "roles": {},
        "aggregates": {"big": "count() where amount >= 9"},
    }


def test_a_misspelled_field_in_an_aggregate_fails_the_replay(payments):
    done = isowatch("replay", payments, "--window", "1m", "--aggregate", "spent=sum(amont)", status=2)
    assert "'amont', but no event has such a field" in done.stderr
