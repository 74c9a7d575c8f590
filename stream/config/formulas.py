"""What users may ask of a window, such as `bought = sum(amount) where side = buy`."""

import re
from dataclasses import dataclass
from functools import cache

from stream.config.conditions import NAME, QUOTED, Condition, parse_condition, unquoted
from stream.errors import BadSetting

FUNCTIONS = ("count", "sum", "mean", "min", "max", "std", "distinct", "share")
PERCENTILE = re.compile(r"p[1-9]\d?", re.IGNORECASE | re.ASCII)
CALL = re.compile(
    rf"(?P<function>\w+)\s*(?:\((?P<inside>(?:{QUOTED}|\((?:{QUOTED}|[^()\"'])*\)|[^()\"'])*)\))?"
    r"(?:\s+where\s+(?P<where>.+))?",
    re.IGNORECASE | re.DOTALL,
)
RATIO = re.compile(rf"({NAME})\s*/\s*({NAME})")


@dataclass(frozen=True)
class Aggregate:
    name: str
    function: str
    field: str | None = None
    where: Condition = ()
    matching: Condition = ()  # what a share is of

    @property
    def percent(self) -> int | None:
        return int(self.function[1:]) if PERCENTILE.fullmatch(self.function) else None

    @property
    def fields(self) -> list[str]:
        return [*filter(None, [self.field]), *(clause.field for clause in self.where + self.matching)]


@dataclass(frozen=True)
class Ratio:
    name: str
    above: str
    below: str


Formula = Aggregate | Ratio


@cache
def parse_formulas(definitions: tuple[str, ...]) -> tuple[Formula, ...]:
    formulas = tuple(map(_parse, definitions))
    names = [formula.name for formula in formulas]
    aggregates = [formula.name for formula in formulas if isinstance(formula, Aggregate)]
    for formula in formulas:
        if names.count(formula.name) > 1:
            raise BadSetting(f"Two aggregates are named {formula.name!r}. Rename one.")
        for part in (formula.above, formula.below) if isinstance(formula, Ratio) else ():
            if part not in aggregates:
                have = ", ".join(aggregates) or "none yet"
                raise BadSetting(f"The ratio {formula.name!r} needs an aggregate named {part!r}. There are: {have}.")
    return formulas


def _parse(definition: str) -> Formula:
    name, _, text = map(str.strip, definition.partition("="))
    if name and (ratio := RATIO.fullmatch(text)):
        return Ratio(name, unquoted(ratio[1]), unquoted(ratio[2]))
    if (
        not name
        or not (call := CALL.fullmatch(text))
        or not (call["function"].lower() in FUNCTIONS or PERCENTILE.fullmatch(call["function"]))
    ):
        raise BadSetting(
            f"Cannot read the aggregate {definition!r}. Write it like `bought = sum(amount) where side = buy`, with "
            f"one of {', '.join(FUNCTIONS)}, p1 to p99, or as a ratio of two named ones: `skew = bought / sold`."
        )
    function, inside, where = call["function"].lower(), (call["inside"] or "").strip(), call["where"] or ""
    if function == "share" and inside:
        return Aggregate(name, function, None, parse_condition(where), parse_condition(inside))
    if function == "count" and inside in ("", "*"):
        return Aggregate(name, function, None, parse_condition(where))
    if not re.fullmatch(rf"{NAME}|\w[\w .]*", inside):
        example = "a condition, as in share(status = failed)" if function == "share" else "one field in its brackets"
        raise BadSetting(f"In the aggregate {name!r}, {function} takes {example}.")
    return Aggregate(name, function, unquoted(inside), parse_condition(where))
