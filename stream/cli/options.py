"""Flags that several commands share. Each can also come from an ISOWATCH_* variable or a config file."""

import difflib
import functools
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import click

from stream.errors import BadSetting
from stream.settings import Settings, parse_budget

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def option(flag: str, *names: str, **details: Any) -> Decorator:
    return click.option(flag, *names, envvar="ISOWATCH_" + flag.lstrip("-").upper().replace("-", "_"), **details)


def together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def _load_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    """One file serves all commands, so a setting is only unknown if none of them has it."""
    if path is None:
        return
    try:
        entries = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadSetting(f"Cannot read the config {path}: {error}") from None
    commands = cast(click.Group, context.find_root().command).commands.values()
    known = {flag[2:]: param.name for c in commands for param in c.params for flag in param.opts if flag[:2] == "--"}
    context.default_map = {}
    for entry, value in entries.items():
        if not (name := known.get(entry.replace("_", "-").lower())):
            alike = difflib.get_close_matches(entry, known, n=1)
            hint = f"Did you mean {alike[0]!r}?" if alike else "Settings are named like the flags in --help."
            raise BadSetting(f"{path} has an unknown setting, {entry!r}. {hint}")
        context.default_map[name] = _pairs(value) if name == "kafka" else _as_flag(value)


def _as_flag(value: Any) -> str:
    return (
        ",".join(map(_as_flag, value))
        if isinstance(value, list)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )


def _pairs(table: Any, prefix: str = "") -> list[str]:
    """TOML reads `security.protocol = ...` as nested tables."""
    if not isinstance(table, dict):
        return [f"{prefix[:-1]}={_as_flag(table)}"]
    return [pair for name, value in table.items() for pair in _pairs(value, f"{prefix}{name}.")]


def _names(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, (text or "").split(","))))


def _client_settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise BadSetting("-X takes name=value, as in -X security.protocol=SSL.")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}


def _address(_: click.Context, __: click.Parameter, text: str) -> tuple[str, int]:
    host, _colon, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65_535:
        raise BadSetting(f"--listen takes HOST:PORT, as in 127.0.0.1:9464, not {text!r}.")
    return host or "127.0.0.1", int(port)


config = option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE.toml",
    callback=_load_config,
    is_eager=True,
    expose_value=False,
    help="Read settings from a file. Flags and ISOWATCH_* variables override it.",
)
listen = option(
    "--listen",
    default="127.0.0.1:9464",
    show_default=True,
    metavar="HOST:PORT",
    callback=_address,
    help="Where to serve /metrics, /healthz and /readyz. Port 0 picks a free one.",
)


def kafka(topic_help: str, *, required: bool = True) -> Decorator:
    return together(
        option("--brokers", required=required, metavar="HOST:PORT", help="Kafka brokers, separated by commas."),
        option("--topic", required=required, metavar="TOPIC", help=topic_help),
        option(
            "--kafka",
            "-X",
            multiple=True,
            metavar="NAME=VALUE",
            callback=_client_settings,
            help="Any librdkafka setting, as in kcat. May be repeated.",
        ),
    )


def start(default: str, help: str) -> Decorator:
    return option(
        "--from", "start", type=click.Choice(["now", "beginning"]), default=default, show_default=True, help=help
    )


def detection(command: Command) -> Command:
    """The flags that decide what is an alert. The command receives them as one `settings`."""

    @together(
        option("--key", metavar="FIELD", help="The field that names a host, card or device with a normal of its own."),
        option("--time", metavar="FIELD", help="Event time. Default: a field such as `timestamp`, else Kafka's time."),
        option(
            "--fields", metavar="A,B", callback=_names, help="Score only these. Default: all numbers and categories."
        ),
        option("--ignore", metavar="A,B", callback=_names, help="Do not score these."),
        option(
            "--keep", metavar="A,B", callback=_names, help="Copy these into alerts, unscored: a transaction id, say."
        ),
        option(
            "--budget", metavar="5/day", help="Pages to expect on ordinary data. Default: at most about one a month."
        ),
        option("--timezone", default="UTC", show_default=True, metavar="ZONE", help="For times that name no zone."),
    )
    @functools.wraps(command)
    def with_settings(**flags: Any) -> None:
        flags["budget"] = flags["budget"] and parse_budget(flags["budget"])
        settings = Settings(**{name: flags.pop(name) for name in Settings.__struct_fields__})
        command(settings=settings, **flags)

    return with_settings
