"""How a name in the settings finds a field. Case and spacing do not count."""

import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from stream.config.settings import Settings

# What comes before a field's own name in the JSON of each format.
ENVELOPES = {
    "debezium": r"(?:payload\.)?after\.|payload\.",
    "telegraf": r"tags\.|fields\.",
    "influx": r"tags\.|fields\.",
    "prometheus": r"labels\.",
}


def words(name: str) -> list[str]:
    """Of a name in any case style: `eventTime`, `event_time` and `Event Time` are alike."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@lru_cache(maxsize=1 << 13)
def parts(name: str) -> tuple[str, ...]:
    return tuple("".join(words(part)) or part for part in name.split("."))


def same_name(one: str, other: str) -> bool:
    return parts(one) == parts(other)


def covers(wanted: str, name: str) -> bool:
    """Whether `wanted` means this field, or an object that holds it."""
    return parts(name)[: len(parts(wanted))] == parts(wanted)


def covers_metric(wanted: str, metric: str) -> bool:
    """`disk.used` is meant by `disk`, by its field `used`, and by `value`, which means every metric."""
    return wanted in ("value", "fields") or covers(wanted, metric) or covers(wanted, metric.partition(".")[2] or metric)


def among(name: str, wanted: Iterable[str]) -> bool:
    return any(covers(each, name) for each in wanted)


def without_envelope(settings: Settings, form: str | None) -> Settings:
    """With `tags.host` as `host`, and `payload.after.amount` as `amount`."""
    if form not in ENVELOPES:
        return settings
    prefix = re.compile(rf"(?<![\w.])(?:{ENVELOPES[form]})(?=\w)")

    def bare(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(bare, value))
        return prefix.sub("", value) if isinstance(value, str) else value

    named = ("key", "time", "fields", "ignore", "keep", "roles", "where", "aggregates", "rules")
    changes = {name: bare(getattr(settings, name)) for name in named}
    changes["fields"] = () if changes["fields"] == ("after",) else changes["fields"]
    return replace(settings, **changes)
