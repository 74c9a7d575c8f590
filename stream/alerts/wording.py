"""The sentences in alerts."""

import json
import math

from stream.alerts.message import Blamed, Reason
from stream.formats.series import with_tags

WORTH_NAMING = 0.2  # share of the blame
PATTERNS = {
    "level": "is {value}, expected {expected}",
    "rhythm": "is {value}, expected {expected} at this time of day and week",
    "increase": "grew by {value} since its last report, expected {expected}",
    "relation": "is {value}, expected {expected} given the other fields",
    "jump": "jumped to {value}, from {expected}",
    "shift": "has been staying {side} and is {value}, where its average is {expected}",
    "stuck": "is stuck at {value}",
    "combination": "is {value}, which is in its usual range but unlike the events seen so far",
}


def rounded(number: float, margin: float) -> float:
    """Without digits that mean nothing beside `margin`."""
    return round(number, 1 - math.floor(math.log10(margin))) + 0.0 if margin > 0 else number


def firing(key: str | None, fields: tuple[Blamed, ...]) -> str:
    named = [field for i, field in enumerate(fields) if i == 0 or (i < 3 and field.share >= WORTH_NAMING)]
    return _about(key, "; ".join(map(_finding, named)) or "an unusual event")


def resolved(key: str | None, fields: tuple[Blamed, ...], reason: Reason, seconds: float) -> str:
    name, span = _name(fields[0]) if fields else "the stream", duration(seconds)
    endings = {
        "recovered": f"{name} is back to normal, and its incident is closed after {span}",
        "new_normal": f"the change in {name} has lasted, and after {span} is taken as the new normal",
        "expired": f"no more events, so the incident on {name} is closed after {span}",
    }
    return _about(key, endings[reason])


def silent(who: str | None, seconds: float, usual: float, others: int) -> str:
    cadence = f"one comes about every {duration(usual)}" if usual >= 1.5 else "they come every second or faster"
    crowd = f"; about {others:,} other keys stopped with it" if others else ""
    return _about(who, f"no events for {duration(seconds)}, where {cadence}{crowd}")


def heard_again(key: str | None, reason: Reason, seconds: float) -> str:
    if reason == "expired":
        return _about(key, f"no events for {duration(seconds)}, so it is no longer expected")
    return _about(key, f"events are back after {duration(seconds)}")


def storm(keys: int, worst: str) -> str:
    return f"{keys:,} keys failed together. The worst is {worst}"


def storm_over(keys: int, seconds: float) -> str:
    return f"the incidents of all {keys:,} keys have ended, {duration(seconds)} after the first began"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length)} {unit}"
    return f"{max(round(seconds), 0)} seconds"


def _about(key: str | None, sentence: str) -> str:
    return f"{key}: {sentence}" if key else sentence


def _name(field: Blamed) -> str:
    return with_tags(field.name, field.labels or {})


def _finding(field: Blamed) -> str:
    if field.pattern == "rare" or not isinstance(field.value, float):
        return f"{_name(field)} is {_text(field.value)}, which is rare; the usual value is {_text(field.expected)}"
    if field.pattern == "limit":
        side, limit = (
            ("over", field.high) if field.high is not None and field.value > field.high else ("under", field.low)
        )
        return f"{_name(field)} is {_text(field.value)}, {side} its limit of {_text(limit)}"
    value = _text(rounded(field.value, ((field.high or 0) - (field.low or 0)) / 20))
    expected = f"about {_text(field.expected)} ({_text(field.low)} to {_text(field.high)})"
    side = "high" if field.value > (field.high or 0) else "low"
    return f"{_name(field)} {PATTERNS[field.pattern].format(value=value, expected=expected, side=side)}"


def _text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
