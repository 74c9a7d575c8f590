"""Flags that several commands share. Each can also come from an ISOWATCH_* variable or a config file."""

import difflib
import functools
import hashlib
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import click

from detectors.options import DEFAULT, FITTED, SERIES
from stream.config.settings import Settings, parse_budget, parse_duration, parse_names
from stream.errors import BadSetting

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
    params = [param for command in commands for param in command.params]
    known = {flag[2:]: param for param in params for flag in param.opts if flag.startswith("--")}
    known |= {f"{flag}s": param for flag, param in known.items() if param.multiple}  # a table reads best as a plural
    context.default_map = {}
    for entry, value in entries.items():
        if not (param := known.get(entry.strip().replace("_", "-").lower())):
            alike = difflib.get_close_matches(entry, known, n=1)
            hint = f"Did you mean {alike[0]!r}?" if alike else "Settings are named like the flags in --help."
            raise BadSetting(f"{path} has an unknown setting, {entry!r}. {hint}")
        if isinstance(value, dict) and not param.multiple:
            raise BadSetting(f"In {path}, {entry!r} takes one value, as its flag does, and not a table.")
        context.default_map[param.name or ""] = _repeated(value) if param.multiple else _as_flag(value)


def _as_flag(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_as_flag, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _repeated(value: Any) -> list[str]:
    if isinstance(value, dict):
        return _pairs(value)
    return list(map(_as_flag, value if isinstance(value, list) else [value]))


def _pairs(table: Any, prefix: str = "") -> list[str]:
    """TOML reads `security.protocol = ...` as nested tables."""
    if not isinstance(table, dict):
        return [f"{prefix[:-1]}={_as_flag(table)}"]
    return [pair for name, value in table.items() for pair in _pairs(value, f"{prefix}{name}.")]


def _names(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, ...]:
    return parse_names(text or "")


def _client_settings(_: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise BadSetting(f"{param.opts[-1]} takes name=value, as in ssl.ca.location=ca.pem.")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}


def _address(_: click.Context, param: click.Parameter, text: str) -> tuple[str, int]:
    host, _colon, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65_535:
        raise BadSetting(f"{param.opts[0]} takes HOST:PORT, as in 127.0.0.1:9464, not {text!r}.")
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
    help="Where to serve the status page, /metrics, /healthz and /readyz. Port 0 picks a free one.",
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


def start(default: str | None, help: str) -> Decorator:
    return option(
        "--from", "start", type=click.Choice(["now", "beginning"]), default=default, show_default=True, help=help
    )


def _duration(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    return None if text is None else parse_duration(text)


def _budget(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    return None if text is None else parse_budget(text)


def _key(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    return ",".join(parse_names(text or "")) or None


def _roles(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    if not all("=" in pair for pair in pairs):
        raise BadSetting("--role takes FIELD=ROLE, as in --role merchant_code=category.")
    return tuple((name.strip(), role.strip().lower()) for name, _, role in (pair.rpartition("=") for pair in pairs))


def _formulas(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(" = ".join(map(str.strip, pair.split("=", 1))) for pair in pairs if pair.strip())


class _Phrase(click.types.StringParamType):
    """May hold spaces, so in a variable several are separated by semicolons."""

    envvar_list_splitter = ";"


key = option(
    "--key",
    metavar="FIELD",
    callback=_key,
    help="What has a normal of its own: a field such as host, several as A,B, or @key for the Kafka message key.",
)
_EVENTS = together(
    key,
    option("--time", metavar="FIELD", help="Event time. Default: a field such as `timestamp`, else Kafka's time."),
    option("--time-format", metavar="FORMAT", help="As for strptime, such as '%d/%m/%Y %H:%M'; `excel`; `epoch`."),
    option("--timezone", default="UTC", metavar="ZONE", help="For daily rhythm, and times with no zone. Default: UTC."),
    option("--fields", metavar="A,B", callback=_names, help="Score only these. Default: all numbers and categories."),
    option("--ignore", metavar="A,B", callback=_names, help="Do not score these."),
    option("--keep", metavar="A,B", callback=_names, help="Copy these into alerts, unscored: a transaction id, say."),
    option(
        "--role",
        "roles",
        type=_Phrase(),
        multiple=True,
        metavar="FIELD=ROLE",
        callback=_roles,
        help="Take a field as a number, a category or ignored. May be repeated.",
    ),
    option("--where", metavar="CONDITION", help="Watch only some events: 'risk = high and amount > 100'."),
)
_WINDOWS = together(
    option("--window", metavar="1m", callback=_duration, help="Score aggregates for each key and window, not events."),
    option("--step", metavar="10s", callback=_duration, help="Slide the window by this much. Default: its length."),
    option(
        "--grace", metavar="30s", callback=_duration, help="How late an event may be. Default: half a step, 5s to 5m."
    ),
    option(
        "--aggregate",
        "aggregates",
        type=_Phrase(),
        multiple=True,
        metavar="NAME=FORMULA",
        callback=_formulas,
        help="Such as 'bought = sum(amount) where side = buy', or 'skew = bought / sold'. May be repeated.",
    ),
)
_PAGING = together(
    option(
        "--budget",
        metavar="5/day",
        callback=_budget,
        help="Pages to expect on ordinary data. Default: at most about one a month.",
    ),
    option(
        "--contamination",
        type=click.FloatRange(0, 0.5, min_open=True),
        metavar="0.01",
        help="Instead of a budget: the share of events to flag.",
    ),
    option("--threshold", type=click.FloatRange(0, 1000), metavar="SCORE", help="Instead of a budget: a fixed score."),
    option(
        "--rule",
        "rules",
        type=_Phrase(),
        multiple=True,
        metavar="FIELD=RULE",
        callback=_formulas,
        help="What is worth a page, such as 'cpu = up, by 5, by 10%, max 95'. May be repeated.",
    ),
    click.option(
        "--silence/--no-silence",
        envvar="ISOWATCH_SILENCE",
        default=True,
        help="Whether to page when a busy key or the topic stops. On by default.",
    ),
    option("--least-silence", metavar="1m", callback=_duration, help="No shorter silence pages. Default: about 1m."),
)
_MODELS = together(
    option(
        "--detectors",
        metavar="A,B",
        callback=_names,
        help=f"Of {', '.join(FITTED + SERIES)}. Default: {','.join(DEFAULT)}.",
    ),
    option("--agree", type=int, metavar="K", help="How many detectors must find an event anomalous. Default: 1."),
    option("--trees", type=int, metavar="100", help="Trees in the forest."),
    option("--sample-size", type=int, metavar="256", help="Rows that each tree is grown on."),
    option("--train-rows", type=int, metavar="4096", help="Rows in the sliding training window."),
    option("--retrain", metavar="1d", callback=_duration, help="Retrain at least this often, in event time."),
    option(
        "--reference",
        type=click.Path(exists=True, dir_okay=False),
        help="A known-good file. It fixes what is normal, so that slow wear never becomes normal.",
    ),
)


alert_filters = together(
    option(
        "--severity",
        type=click.Choice(["info", "warning", "critical"]),
        help="Only this or worse. Default: info, but warning when forwarding.",
    ),
    # In a config or a variable, `key` is the detector's field. Taken for a filter, it would hide every alert.
    option("--only-key", "--key", "keys", type=_Phrase(), multiple=True, metavar="KEY", help="May be repeated."),
    option("--status", type=click.Choice(["firing", "resolved"]), help="Only alerts with this status."),
)
forwarding = together(
    option("--alertmanager", multiple=True, metavar="URL", help="Forward to Alertmanager. Name each of a cluster."),
    option("--webhook", metavar="URL", help="Forward by posting each alert here as JSON."),
    option(
        "--header",
        type=_Phrase(),
        multiple=True,
        metavar="NAME=VALUE",
        callback=lambda _, __, pairs: dict(pair.partition("=")[::2] for pair in pairs),
        help="An HTTP header to send. A value or a URL may be ${env:NAME} or ${file:PATH}. May be repeated.",
    ),
    option(
        "--hold",
        default="6m",
        metavar="6m",
        callback=_duration,
        help="The least time that an alert fires in Alertmanager. Keep it above group_wait and group_interval.",
    ),
    option("--subscriber", metavar="GROUP", help="Keeps a forwarder's position. Default: made from URL and filters."),
    option(
        "--metrics",
        metavar="HOST:PORT",
        callback=lambda context, param, text: text and _address(context, param, text),
        help="Where to serve a forwarder's own /metrics. Default: nowhere.",
    ),
)


def detection(command: Command) -> Command:
    """The flags that decide what is an alert, one for each member of `Settings`. The command receives `settings`."""

    @together(_EVENTS, _WINDOWS, _PAGING, _MODELS)
    @functools.wraps(command)
    def with_settings(**flags: Any) -> None:
        flags["reference_digest"] = flags["reference"] and _digest(flags["reference"])
        settings = Settings(**{name: flags.pop(name) for name in Settings.__struct_fields__})
        command(settings=settings, **flags)

    return with_settings


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def registry(command: Command) -> Command:
    """The command receives `registry`: the client's settings for the `Translator`, empty if unused."""

    @option("--schema-registry", metavar="URL", help="Read Avro, Protobuf and JSON Schema through this registry.")
    @option(
        "--registry-setting",
        type=_Phrase(),
        multiple=True,
        metavar="NAME=VALUE",
        callback=_client_settings,
        help="For the registry's client, such as basic.auth.user.info=USER:SECRET. May be repeated.",
    )
    @functools.wraps(command)
    def with_registry(schema_registry: str | None, registry_setting: dict[str, str], **flags: Any) -> None:
        if registry_setting and not schema_registry:
            raise BadSetting("--registry-setting needs --schema-registry URL.")
        command(registry={"url": schema_registry, **registry_setting} if schema_registry else {}, **flags)

    return with_registry
