"""The settings that decide what is an alert. They are stored with a pipeline's state."""

import hashlib
import re
from zoneinfo import ZoneInfo

import msgspec

from stream.errors import BadSetting

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400, "month": 30 * 86_400}


class Settings(msgspec.Struct, frozen=True, omit_defaults=True):
    key: str | None = None
    time: str | None = None
    fields: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    budget: float | None = None  # pages a second, over all partitions
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise BadSetting(f"There is no time zone {self.timezone!r}. Use a name such as Europe/Berlin.") from None
        for name in self.fields:
            if name in (*self.ignore, *self.keep, self.key, self.time):
                raise BadSetting(f"{name!r} is in --fields, and also set aside by another flag. Remove it from one.")

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:8]


def parse_budget(text: str) -> float:
    """Pages a second, from a rate such as `5/day`."""
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*/\s*([a-z]+?)s?\s*", text.lower())
    units = [seconds for name, seconds in SECONDS.items() if match and name.startswith(match[2])]
    if not match or len(units) != 1 or not float(match[1]):
        raise BadSetting(
            f"{text!r} is not a budget. Give a number above 0 per minute, hour, day, week or month: 5/day."
        )
    return float(match[1]) / units[0]
