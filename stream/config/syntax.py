"""How the values of settings are written: in a flag, a config file or Python."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal, get_args, get_origin

from detectors.setting import Setting
from stream.errors import BadSetting

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400, "month": 30 * 86_400}
UNITS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hr": 3600, "d": 86_400, "w": 7 * 86_400} | SECONDS
SWITCH = {"true": True, "false": False}


@dataclass(frozen=True)
class Syntax:
    expects: str  # completes "--flag takes ..."
    parse: Callable[[Any], object]  # raises ValueError or BadSetting
    spell: Callable[[Any], object] = lambda value: value  # back into a value for a config file
    repeats: Literal["no", "list", "table"] = "no"  # what a repeated flag builds

    def read(self, setting: Setting, value: object) -> Any:
        try:
            return None if value is None else self.parse(value)
        except ValueError:
            raise BadSetting(f"--{setting.flag} takes {self.expects}, not {value!r}.") from None


def syntax_of(setting: Setting) -> Syntax:
    if setting.syntax:
        return SYNTAXES[setting.syntax]
    if choices := choices_of(setting):
        return Syntax(f"one of {', '.join(choices)}", lambda value: choices[choices.index(as_text(value).lower())])
    return BY_TYPE[get_origin(setting.type) if get_origin(setting.type) is tuple else _required(setting.type)]


def choices_of(setting: Setting) -> tuple[str, ...]:
    return get_args(setting.type) if get_origin(setting.type) is Literal else ()


def did_you_mean(name: str, known: Iterable[str]) -> str:
    return "".join(f"Did you mean {alike!r}?" for alike in difflib.get_close_matches(name, list(known), n=1))


def as_text(value: object) -> str:
    """A value from TOML or Python, as a flag would spell it."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_entries(value: object, prefix: str = "") -> list[str]:
    """A list or a table, as repeated flags would spell it. TOML reads `a.b = 1` as nested tables."""
    if isinstance(value, Mapping):
        return [entry for name, inner in value.items() for entry in as_entries(inner, f"{prefix}{name}.")]
    if prefix:
        return [f"{prefix[:-1]}={as_text(value)}"]
    return list(map(as_text, value if isinstance(value, list | tuple) else [value]))


def parse_names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def parse_duration(text: str) -> float:
    """Seconds, from a length of time such as `90s` or `1h30m`."""
    part = r"(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*"
    parts = re.findall(part, spelled := text.strip().lower())
    units = [UNITS.get(unit) or (len(unit) > 2 and UNITS.get(unit.removesuffix("s"))) for _, unit in parts]
    if spelled != "0" and not (re.fullmatch(f"(?:{part})+", spelled) and all(units)):
        raise BadSetting(f"{text!r} is not a length of time. Give a number and a unit: 30s, 5m, 1h, 1d or 1w.")
    return round(sum((float(number) * (unit or 0) for (number, _), unit in zip(parts, units, strict=True)), 0.0), 3)


def parse_budget(text: str) -> float:
    """Pages a second, from a rate such as `5/day`."""
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*/\s*([a-z]+?)s?\s*", text.lower())
    units = [seconds for name, seconds in SECONDS.items() if match and name.startswith(match[2])]
    if not match or len(units) != 1 or not float(match[1]):
        raise BadSetting(
            f"{text!r} is not a budget. Give a number above 0 per minute, hour, day, week or month: 5/day."
        )
    return float(match[1]) / units[0]


def parse_size(text: str) -> int:
    """Bytes, from a size such as `1GB` (10^9) or `1GiB` (2^30). As in Kubernetes, the B may be left out."""
    if not (match := re.fullmatch(r"(\d{1,12}(?:\.\d+)?)\s*([kmgt])(i?)b?", text.strip().lower())):
        raise BadSetting(f"{text!r} is not a size. Give a number and a unit: 800MB, 2GB or 2GiB.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** ("kmgt".index(match[2]) + 1))


def spell_duration(seconds: float) -> str:
    unit = next((unit for unit in "wdhm" if seconds and seconds % UNITS[unit] == 0), "s")
    return f"{seconds / UNITS[unit]:.15g}{unit}"


def _required(kind: Any) -> Any:
    """`X`, from `X | None`."""
    return next(iter(get_args(kind)), kind)


def _names(value: Any) -> tuple[str, ...]:
    """The items of a list are whole names, commas and all."""
    listed = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(dict.fromkeys(map(str, value) if listed else parse_names(str(value))))


def _switch(value: object) -> bool:
    if as_text(value).lower() not in SWITCH:
        raise ValueError
    return SWITCH[as_text(value).lower()]


def _pairs(value: object) -> tuple[tuple[str, str], ...]:
    pairs = (entry.rsplit("=", 1) for entry in as_entries(value))
    return tuple((name.strip(), word.strip().lower()) for name, word in pairs)


def _definitions(value: object) -> tuple[str, ...]:
    return tuple(" = ".join(map(str.strip, entry.split("=", 1))) for entry in as_entries(value) if entry.strip())


BY_TYPE: dict[Any, Syntax] = {
    str: Syntax("text", as_text),
    int: Syntax("a whole number", lambda value: int(as_text(value))),
    float: Syntax("a number", lambda value: float(as_text(value))),
    bool: Syntax("true or false", _switch),
    tuple: Syntax("names", _names, repeats="list"),
}
SYNTAXES = {
    "duration": Syntax("a length of time", lambda value: parse_duration(as_text(value)), spell_duration),
    "rate": Syntax(
        "a rate", lambda value: parse_budget(as_text(value)), lambda rate: f"{Decimal(f'{rate * 86_400:.12g}'):f}/day"
    ),
    "key": Syntax("names", lambda value: ",".join(_names(value)) or None, repeats="list"),
    "pairs": Syntax("NAME=VALUE", _pairs, repeats="table"),
    "definitions": Syntax("NAME=VALUE", _definitions, repeats="table"),
}
