"""The flags that decide what is an alert, made from the declarations in `Settings`."""

import functools
from typing import Any

from detectors.setting import Setting, declared
from stream.cli.flags import Command, Decorator, Phrase, option, together
from stream.config.settings import Settings
from stream.config.syntax import as_text, choices_of, syntax_of


def detection(command: Command) -> Command:
    """The command receives `settings`."""

    @together(*map(_flag, declared(Settings).values()))
    @functools.wraps(command)
    def with_settings(**flags: Any) -> None:
        settings = Settings.parse({name: flags.pop(name) for name in declared(Settings)})
        command(settings=settings, **flags)

    return with_settings


def default_of(setting: Setting) -> str:
    """In words, or as it would be typed. Empty if there is nothing to say."""
    if setting.unset or setting.default in (None, ()):
        return setting.unset
    return as_text(syntax_of(setting).spell(setting.default))


def _flag(setting: Setting) -> Decorator:
    flag, repeats, default = f"--{setting.flag}", syntax_of(setting).repeats, default_of(setting)
    text = setting.help + " May be repeated." * (repeats == "table") + f" Default: {default}." * bool(default)
    if setting.type is bool:
        return option(f"{flag}/--no-{setting.flag}", setting.name, is_flag=True, default=setting.default, help=text)
    metavar = setting.example or "|".join(choices_of(setting)) or default
    if repeats == "table":
        return option(flag, setting.name, type=Phrase(), multiple=True, metavar=metavar, help=text)
    return option(flag, setting.name, joins=repeats == "list", metavar=metavar, help=text)
