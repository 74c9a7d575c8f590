"""Flags that several commands share: where to read, serve and forward."""

import functools
from typing import Any

import click

from stream.cli.flags import Command, Decorator, Phrase, option, together
from stream.config.syntax import parse_duration, parse_size
from stream.errors import BadSetting

LEAST_MEMORY = 600_000_000  # bytes


def _client_settings(_: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise BadSetting(f"{param.opts[-1]} takes name=value, as in ssl.ca.location=ca.pem.")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}


def _address(_: click.Context, param: click.Parameter, text: str) -> tuple[str, int]:
    host, _colon, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65_535 or (":" in host and not host.startswith("[")):
        raise BadSetting(f"{param.opts[0]} takes HOST:PORT, as in 127.0.0.1:9464 or [::1]:9464, not {text!r}.")
    return host.removeprefix("[").removesuffix("]") or "127.0.0.1", int(port)


def _memory_limit(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    if text is not None and parse_size(text) < LEAST_MEMORY:
        raise BadSetting(f"--memory-limit must be at least {LEAST_MEMORY // 10**6}MB, which the program itself needs.")
    return None if text is None else parse_size(text)


memory_limit = option(
    "--memory-limit",
    metavar="1GB",
    callback=_memory_limit,
    help="Keep the whole process under this, by forgetting the longest-idle keys.",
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


alert_filters = together(
    option(
        "--severity",
        type=click.Choice(["info", "warning", "critical"]),
        help="Only this or worse. Default: info, but warning when forwarding.",
    ),
    # In a config or a variable, `key` is the detector's field. Taken for a filter, it would hide every alert.
    option(
        "--only-key",
        "--key",
        "keys",
        type=Phrase(),
        multiple=True,
        metavar="KEY",
        help="Only alerts of this key. May be repeated.",
    ),
    option("--status", type=click.Choice(["firing", "resolved"]), help="Only alerts with this status."),
)
forwarding = together(
    option("--alertmanager", multiple=True, metavar="URL", help="Forward to Alertmanager. Name each of a cluster."),
    option("--webhook", metavar="URL", help="Forward by posting each alert here as JSON."),
    option(
        "--header",
        type=Phrase(),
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


def registry(command: Command) -> Command:
    """The command receives `registry`: the client's settings for the `Translator`, empty if unused."""

    @option("--schema-registry", metavar="URL", help="Read Avro, Protobuf and JSON Schema through this registry.")
    @option(
        "--registry-setting",
        type=Phrase(),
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
