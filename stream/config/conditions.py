"""Conditions on events, such as `side = buy and amount > 1000`. They are parsed, and never run as code."""

import re
from dataclasses import dataclass
from functools import cache

from stream.errors import BadSetting

QUOTED = r"\"[^\"]*\"|'[^']*'"
VALUE = rf"{QUOTED}|[^\s,()<>=!\"']+"
NAME = rf"{QUOTED}|[\w@$.-]+"
CLAUSE = re.compile(
    rf"\s*(?P<field>{NAME})\s*(?:(?P<sign>[<>!=]=|[<>=])\s*(?P<value>{VALUE})"
    rf"|(?<=[\s\"'])(?P<negated>not\s+)?in\s*\(\s*(?P<values>(?:{VALUE})(?:\s*,\s*(?:{VALUE}))*)\s*\))"
    r"(?:\s+and\s+(?=\S)|\s*\Z)",
    re.IGNORECASE,
)
NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?(e[-+]?\d+)?", re.IGNORECASE)

Scalar = str | float | bool


@dataclass(frozen=True)
class Match:
    """The field has one of these values or, if `negated`, some other value."""

    field: str
    values: frozenset[Scalar]
    negated: bool = False


@dataclass(frozen=True)
class Bound:
    field: str
    sign: str
    number: float


Condition = tuple[Match | Bound, ...]  # all must hold; none does where its field is missing


@cache
def parse_condition(text: str) -> Condition:
    clauses: list[Match | Bound] = []
    position = 0
    while position < len(text):
        if not (found := CLAUSE.match(text, position)):
            raise BadSetting(
                f"Cannot read the condition {text!r} from {text[position:]!r} on. Write it like: "
                "side = buy and amount >= 1000 and country not in (DE, 'New Zealand')."
            )
        clauses.append(_clause(found))
        position = found.end()
    return tuple(clauses)


def unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(QUOTED, text) else text


def forms(text: str) -> frozenset[Scalar]:
    """What events may hold for this text, since producers put numbers and booleans in quotes or not."""
    if NUMBER.fullmatch(text):
        return frozenset((text, int(text) if text.lstrip("-").isdecimal() else float(text)))
    if text.lower() in ("true", "false"):
        return frozenset((text, text.lower(), text.lower() == "true"))
    return frozenset((text,))


def _clause(found: re.Match[str]) -> Match | Bound:
    field, sign = unquoted(found["field"]), found["sign"] or "="
    values = list(map(unquoted, re.findall(VALUE, found["value"] or found["values"])))
    if sign[0] not in "<>":
        return Match(field, frozenset().union(*map(forms, values)), sign == "!=" or bool(found["negated"]))
    if not NUMBER.fullmatch(values[0]):
        raise BadSetting(f"{sign} compares numbers, and {values[0]!r} in {found.string!r} is not one.")
    return Bound(field, sign, float(values[0]))
