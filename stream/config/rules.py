"""Reads a field's rule, such as `up, by 10%, max 95`."""

import re
from functools import lru_cache
from typing import Any

from detectors.options import Rule
from stream.errors import BadSetting

NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)"
CLAUSES = {
    "direction": r"(?:only )?(up|down)",
    "least_ratio": rf"by {NUMBER} ?%",
    "least_change": rf"by {NUMBER}",
    "low": rf"min {NUMBER}",
    "high": rf"max {NUMBER}",
}


@lru_cache
def parse_rule(text: str) -> tuple[str, Rule]:
    """The field and its rule, from `FIELD = CLAUSE, CLAUSE`."""
    name, _, clauses = map(str.strip, text.rpartition("="))
    members: dict[str, Any] = {}
    for clause in clauses.lower().split(","):
        matches = {member: re.fullmatch(pattern, " ".join(clause.split())) for member, pattern in CLAUSES.items()}
        found = [(member, match[1]) for member, match in matches.items() if match and member not in members]
        if not name or not found:
            raise BadSetting(
                f"Cannot read the rule {text!r}. Use each clause once at most: cpu = up, by 5, by 10%, min 0, max 95."
            )
        member, value = found[0]
        members[member] = value if member == "direction" else float(value) / (100 if member == "least_ratio" else 1)
    rule = Rule(**members)
    if rule.low > rule.high or min(rule.least_change, rule.least_ratio) < 0:
        raise BadSetting(f"In the rule {text!r}, `min` must not exceed `max`, and `by` must not be negative.")
    return name, rule
