"""The settings that decide what is an alert. They are stored with a pipeline's state."""

import hashlib
import re
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from detectors.options import Options
from stream.config.conditions import Condition, parse_condition
from stream.config.formulas import Aggregate, Formula, parse_formulas
from stream.config.rules import parse_rule
from stream.errors import BadSetting

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400, "month": 30 * 86_400}
UNITS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hr": 3600, "d": 86_400, "w": 7 * 86_400} | SECONDS
MESSAGE_KEY = "@key"
ROLES = ("number", "category", "ignored")
DURATIONS = ("retrain", "window", "step", "grace", "least_silence")
MOST_PANES = 1440
LEAST_SILENCE = 60.0  # seconds; healthy producers pause for less than this, to deploy or collect garbage

# What `Pipeline.adopt` can change. A change to any other setting makes the stored models meaningless.
ADJUSTABLE = (
    *("keep", "grace", "silence", "least_silence"),
    *("budget", "contamination", "threshold", "rules", "retrain", "reference"),
)


class Span(NamedTuple):
    """Of windows, in seconds."""

    length: float
    step: float
    grace: float

    @property
    def panes(self) -> int:
        return round(self.length / self.step)


class Settings(msgspec.Struct, frozen=True, omit_defaults=True):
    key: str | None = None  # one field, several with commas between, or MESSAGE_KEY
    time: str | None = None
    time_format: str | None = None
    timezone: str = "UTC"
    fields: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    roles: tuple[tuple[str, str], ...] = ()  # field and role
    where: str | None = None
    window: float | None = None  # seconds, like the other lengths of time
    step: float | None = None
    grace: float | None = None
    aggregates: tuple[str, ...] = ()  # each as `name = formula`
    silence: bool = True
    least_silence: float | None = None
    budget: float | None = None  # pages a second, over all partitions
    contamination: float | None = None
    threshold: float | None = None
    rules: tuple[str, ...] = ()  # each as `field = clauses`
    detectors: tuple[str, ...] = ()
    agree: int | None = None
    trees: int | None = None
    sample_size: int | None = None
    train_rows: int | None = None
    retrain: float | None = None
    reference: str | None = None  # a file's path, which may differ between workers
    reference_digest: str | None = None  # of its content

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise BadSetting(f"There is no time zone {self.timezone!r}. Use a name such as Europe/Berlin.") from None
        for name in self.fields:
            if name in (*self.ignore, *self.keep, *self.key_fields, self.time):
                raise BadSetting(f"{name!r} is in --fields, and also set aside by another flag. Remove it from one.")
        for name, role in self.roles:
            if role not in ROLES:
                raise BadSetting(f"{name!r} cannot have the role {role!r}. Choose from: {', '.join(ROLES)}.")
        if MESSAGE_KEY in self.key_fields:
            raise BadSetting(f"--key {MESSAGE_KEY} means the Kafka message key, and cannot be joined with fields.")
        parse_condition(self.where or "")
        self._check_windows()
        if sum(way is not None for way in (self.budget, self.contamination, self.threshold)) > 1:
            raise BadSetting("--budget, --contamination and --threshold each set the threshold. Give one of them.")
        if len(dict(map(parse_rule, self.rules))) < len(self.rules):
            raise BadSetting("A field has two rules. Join their clauses with commas: cpu = up, max 95.")
        try:
            self.options  # noqa: B018
        except ValueError as error:
            raise BadSetting(str(error)) from None

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(msgspec.structs.replace(self, reference=None))).hexdigest()[:8]

    @property
    def shape(self) -> dict[str, Any]:
        """The settings whose change makes stored models meaningless, by name."""
        return {name: getattr(self, name) for name in self.__struct_fields__ if name not in ADJUSTABLE}

    @property
    def options(self) -> Options:
        given = {name: getattr(self, name) for name in ("agree", "trees", "sample_size", "train_rows")}
        given |= {"detectors": self.detectors or None, "retrain_seconds": self.retrain}
        return Options(keyed=bool(self.key), **{name: value for name, value in given.items() if value is not None})

    @property
    def key_fields(self) -> tuple[str, ...]:
        return () if self.key == MESSAGE_KEY else parse_names(self.key or "")

    @property
    def condition(self) -> Condition:
        return parse_condition(self.where or "")

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return parse_formulas(self.aggregates)

    @property
    def inputs(self) -> list[str]:
        """The fields that conditions and aggregates read."""
        aggregated = (name for formula in self.formulas if isinstance(formula, Aggregate) for name in formula.fields)
        return list(dict.fromkeys((*(clause.field for clause in self.condition), *aggregated)))

    @property
    def span(self) -> Span | None:
        if not self.window:
            return None
        step = self.step or self.window
        return Span(self.window, step, min(max(step / 2, 5.0), 300.0) if self.grace is None else self.grace)

    @property
    def shortest_silence(self) -> float:
        """In seconds. Events that are merely out of order must not look like a silence."""
        if self.least_silence:
            return self.least_silence
        return min(LEAST_SILENCE, 3 * span.step) + span.grace if (span := self.span) else LEAST_SILENCE

    def _check_windows(self) -> None:
        if self.window is None:
            if self.step or self.grace or self.aggregates:
                raise BadSetting("--step, --grace and aggregates need a --window, such as 1m.")
            return
        step = self.window if self.step is None else self.step
        if min(self.window, step) < 1:
            raise BadSetting("--window and --step must be at least 1s.")
        if self.window % step or self.window > MOST_PANES * step:
            raise BadSetting(f"--step must divide --window evenly, into at most {MOST_PANES} panes: 5m and 1m, say.")
        if self.formulas and self.fields:
            raise BadSetting("Named aggregates are scored instead of --fields. Remove one or the other.")
        if self.formulas and all(formula.name in self.ignore for formula in self.formulas):
            raise BadSetting("--ignore names every aggregate, so nothing would be watched.")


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
