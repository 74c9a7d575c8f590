"""Flags that can also come from an ISOWATCH_* variable or a config file."""

import functools
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import click

from stream.config.syntax import as_entries, as_text, did_you_mean
from stream.errors import BadSetting

Command = Callable[..., None]
Decorator = Callable[[Command], Command]
Callback = Callable[[click.Context, click.Parameter, Any], Any]


class Phrase(click.types.StringParamType):
    """May hold spaces, so in a variable several are separated by semicolons."""

    envvar_list_splitter = ";"


class Single(click.Option):
    """An option with one value. click would keep the last of several; this refuses them, or joins lists of names."""

    def __init__(
        self, declarations: Any, joins: bool = False, callback: Callback | None = None, **details: Any
    ) -> None:
        def single(context: click.Context, param: click.Parameter, values: tuple[Any, ...]) -> Any:
            if len(distinct := list(dict.fromkeys(values))) > 1 and not joins:
                raise BadSetting(f"{param.opts[0]} takes one value, and was given {len(distinct)}. Keep one.")
            value = ",".join(distinct) if len(distinct) > 1 else next(iter(distinct), None)
            return callback(context, param, value) if callback else value

        if (default := details.pop("default", None)) is not None:
            details["default"] = (default,)
        super().__init__(declarations, multiple=True, callback=single, **details)

    def value_from_envvar(self, ctx: click.Context) -> Any:
        value = self.resolve_envvar_value(ctx)
        return None if value is None else [value]


def option(flag: str, *names: str, **details: Any) -> Decorator:
    if not (details.get("multiple") or details.get("is_flag")):
        details["cls"] = Single
    variable = "ISOWATCH_" + flag.partition("/")[0].lstrip("-").upper().replace("-", "_")
    return click.option(flag, *names, envvar=variable, **details)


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
    known, own = {name for command in commands for name in _entries(command)}, _entries(context.command)
    context.default_map = {}
    for entry, value in entries.items():
        if (name := entry.strip().replace("-", "_").lower()) not in known:
            hint = did_you_mean(name, known) or "Settings are named like the flags in --help."
            raise BadSetting(f"{path} has an unknown setting, {entry!r}. {hint}")
        if not (param := own.get(name)):
            continue
        if isinstance(value, dict) and not is_repeatable(param):
            raise BadSetting(f"In {path}, {entry!r} takes one value, as its flag does, and not a table.")
        texts = as_entries(value) if is_repeatable(param) else [as_text(value)]
        context.default_map[param.name or ""] = texts if param.multiple else texts[0]


def is_repeatable(param: click.Parameter) -> bool:
    return param.multiple and not isinstance(param, Single)


def _entries(command: click.Command) -> dict[str, click.Parameter]:
    """Its options, by their names in a config. A repeatable one may be named in the plural."""
    named = {param.opts[0][2:].replace("-", "_"): param for param in command.params if isinstance(param, click.Option)}
    return named | {f"{name}s": param for name, param in named.items() if is_repeatable(param)}


config = option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE.toml",
    callback=_load_config,
    is_eager=True,
    expose_value=False,
    help="Read settings from a file. Flags and ISOWATCH_* variables override it.",
)
