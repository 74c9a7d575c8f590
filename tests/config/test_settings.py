from datetime import timedelta
from pathlib import Path

import click
import pytest

from detectors.setting import declared
from stream.cli.commands import isowatch
from stream.cli.settings_table import with_tables
from stream.config.settings import Settings, shape_of
from stream.config.syntax import syntax_of
from stream.errors import BadSetting


@pytest.fixture
def parsed(monkeypatch):
    """The arguments that a command line would start its command with."""
    launched = []
    for module in ("files", "live"):
        monkeypatch.setattr(f"stream.cli.commands.{module}.launch", lambda _, flags: launched.append(flags))

    def parse(*arguments):
        isowatch.main(list(map(str, arguments)), standalone_mode=False)
        return launched.pop()

    return parse


def test_flags_variables_a_config_and_python_give_the_same_settings(parsed, tmp_path, monkeypatch):
    expected = Settings(
        key="site,host",
        window=90.0,
        silence=False,
        trees=50,
        budget=5 / 86_400,
        where="side = buy",
        roles=(("a.b", "counter"), ("c", "ignored")),
        rules=("cpu = up, max 95",),
    )
    flags = ["--key", "site", "--key", "host", "--window", "1m30s", "--no-silence", "--trees", 50, "--budget", "5/day"]
    flags += ["--where", "side = buy", "--role", "a.b=Counter", "--role", "c=ignored", "--rule", "cpu=up, max 95"]
    assert parsed("replay", *flags)["settings"] == expected

    (config := tmp_path / "isowatch.toml").write_text(
        'key = ["site", "host"]\nwindow = "90s"\nsilence = false\ntrees = 50\nbudget = "5/day"\nwhere = "side = buy"\n'
        'rules = ["cpu = up, max 95"]\n[roles]\na.b = "counter"\nc = "ignored"\n'
    )
    assert parsed("replay", "--config", config)["settings"] == expected

    python = {"key": ["site", "host"], "window": timedelta(seconds=90), "silence": False, "trees": 50}
    python |= {"budget": "5/day", "where": "side = buy", "rules": {"cpu": "up, max 95"}}
    assert Settings.parse(python | {"roles": {"a.b": "counter", "c": "ignored"}}) == expected

    variables = {"KEY": "site,host", "WINDOW": "90s", "SILENCE": "false", "TREES": "50", "BUDGET": "5/day"}
    variables |= {"WHERE": "side = buy", "ROLE": "a.b=counter;c=ignored", "RULE": "cpu = up, max 95"}
    for name, value in variables.items():
        monkeypatch.setenv(f"ISOWATCH_{name}", value)
    assert parsed("replay")["settings"] == expected


def test_no_flag_drops_one_of_two_values(parsed):
    assert parsed("send", "f", "--brokers", "b", "--topic", "t", "--key", "a", "--key", "b")["key"] == "a,b"
    assert parsed("replay", "--topic", "a", "--topic", "a")["topic"] == "a"
    for flag in ("--topic", "--time", "--alerts", "--trees"):
        with pytest.raises(BadSetting, match=f"{flag} takes one value"):
            parsed("replay", flag, 1, flag, 2)
    options = [param for command in isowatch.commands.values() for param in command.params]
    assert [p.name for p in options if isinstance(p, click.Option) and not (p.multiple or p.is_flag)] == []


def test_the_detectors_key_in_a_config_is_no_filter_on_alerts(parsed, tmp_path):
    (config := tmp_path / "isowatch.toml").write_text('key = "host"\nbrokers = "b"\ntopic = "t"')
    assert parsed("alerts", "--config", config)["only"]["keys"] == ()


def test_writing_out_the_defaults_changes_nothing():
    defaults = {name: s for name, s in declared(Settings).items() if s.default is not None}
    spelled = Settings.parse({name: syntax_of(s).spell(s.default) for name, s in defaults.items()})
    assert (spelled, spelled.digest, spelled.shape) == (Settings(), Settings().digest, {})


def test_names_may_come_in_any_collection_and_an_empty_value_is_none():
    assert Settings.parse({"fields": {"a,b": 1, "c": 2}.keys(), "time": ""}) == Settings(fields=("a,b", "c"))


def test_only_a_change_of_meaning_changes_the_shape():
    shape = Settings(window=60.0, fields=("a", "b")).shape
    assert Settings(window=60.0, step=60.0, fields=("b", "a"), ignore=("c",), trees=100).shape == shape
    assert shape_of({"window": 60.0, "fields": ["a", "b"], "trees": 100, "ignore": ["c"]}) == shape
    assert Settings(window=60.0, fields=("a", "b"), trees=99).shape != shape


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tres": 5}, "Did you mean 'trees'"),
        ({"trees": 0}, "between 1 and 2,000"),
        ({"trees": 1.5}, "--trees takes a whole number"),
        ({"threshold": "nan"}, "between 0 and 1,000"),
        ({"contamination": 0}, "above 0"),
        ({"window": 60}, "a number and a unit"),
        ({"silence": "maybe"}, "true or false"),
        ({"format": "xml"}, "one of auto, json"),
        ({"roles": ["cpu"]}, "--role takes NAME=VALUE"),
        ({"reference": "absent.csv"}, "Cannot read the reference file"),
    ],
)
def test_a_bad_value_names_what_is_expected(given, message):
    with pytest.raises(BadSetting, match=message):
        Settings.parse(given)


def test_the_docs_list_the_settings_as_declared():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert page == with_tables(page), "Run `make generated`."


def test_sizes_and_addresses(parsed):
    run = ("run", "--brokers", "b", "--topic", "t")
    for text, size in (("1GB", 10**9), ("1.5 GiB", 3 * 2**29), ("700Mi", 700 * 2**20)):
        assert parsed(*run, "--memory-limit", text)["memory_limit"] == size
    for text, address in (("[::1]:80", ("::1", 80)), (":80", ("127.0.0.1", 80))):
        assert parsed(*run, "--listen", text)["listen"] == address
    for flag, text in (("--memory-limit", "1000000000"), ("--memory-limit", "100MB"), ("--listen", "::1")):
        with pytest.raises(BadSetting):
            parsed(*run, flag, text)
