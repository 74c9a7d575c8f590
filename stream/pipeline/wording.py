"""The sentences in alerts."""

import json
import math

from stream.pipeline.alert import Blamed, Reason

WORTH_NAMING = 0.2  # share of the blame


def rounded(number: float, margin: float) -> float:
    """Without digits that mean nothing beside `margin`."""
    return round(number, 1 - math.floor(math.log10(margin))) + 0.0 if margin > 0 else number


def firing(key: str | None, fields: tuple[Blamed, ...]) -> str:
    named = [field for i, field in enumerate(fields) if i == 0 or (i < 3 and field.share >= WORTH_NAMING)]
    return _about(key, "; ".join(map(_finding, named)) or "an unusual event")


def resolved(key: str | None, fields: tuple[Blamed, ...], reason: Reason, seconds: float) -> str:
    name, span = fields[0].name if fields else "the stream", duration(seconds)
    endings = {
        "recovered": f"{name} is back to normal, {span} after the incident began",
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


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length)} {unit}"
    return f"{max(round(seconds), 0)} seconds"


def _about(key: str | None, sentence: str) -> str:
    return f"{key}: {sentence}" if key else sentence


def _finding(field: Blamed) -> str:
    if field.low is None or field.high is None or not isinstance(field.value, float):
        return f"{field.name} is {_text(field.value)}, which is rare; the usual value is {_text(field.expected)}"
    value = _text(rounded(field.value, (field.high - field.low) / 20))
    expected = f"about {_text(field.expected)} ({_text(field.low)} to {_text(field.high)})"
    return f"{field.name} is {value}, expected {expected}"


def _text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
