"""The settings that decide what is an alert. They are stored with a pipeline's state."""

import hashlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

import msgspec

from detectors.options import ModelSettings
from detectors.setting import Setting, declared
from stream.config.conditions import Condition, parse_condition
from stream.config.formulas import Aggregate, Formula, parse_formulas
from stream.config.rules import parse_rule
from stream.config.syntax import did_you_mean, parse_names, syntax_of
from stream.errors import BadSetting

MESSAGE_KEY = "@key"
NUMBER_ROLES = ("number", "gauge", "counter")
ROLES = (*NUMBER_ROLES, "category", "ignored")
MOST_PANES = 1440
LEAST_SILENCE = 60.0  # seconds; healthy producers pause for less than this, to deploy or collect garbage


class Span(NamedTuple):
    """Of windows, in seconds."""

    length: float
    step: float
    grace: float

    @property
    def panes(self) -> int:
        return round(self.length / self.step)


class Settings(ModelSettings, frozen=True):
    """To add a setting, declare it here, or in `ModelSettings` if the models read it, and run `make generated`.

    Lengths of time are in seconds.
    """

    format: Annotated[
        Literal["auto", "json", "influx", "telegraf", "otlp", "prometheus", "collectd", "debezium"],
        Setting("How records are encoded. With auto, the first records decide.", keeps_models=True),
    ] = "auto"
    key: Annotated[
        str | None,
        Setting(
            "What has a normal of its own: a field such as host, several as A,B, or @key for the Kafka message key.",
            "FIELD",
            syntax="key",
            see="events.md#keys",
        ),
    ] = None
    time: Annotated[
        str | None,
        Setting("Event time.", "FIELD", unset="a field such as timestamp, else Kafka's time", see="events.md#times"),
    ] = None
    time_format: Annotated[
        str | None,
        Setting(
            "As for strptime, such as `%d/%m/%Y %H:%M`; `excel`; `epoch`.", "FORMAT", unset="found from the values"
        ),
    ] = None
    timezone: Annotated[str, Setting("For daily seasonality, and times that name no zone.", "ZONE")] = "UTC"
    fields: Annotated[tuple[str, ...], Setting("Score only these.", "A,B", unset="all numbers and categories")] = ()
    ignore: Annotated[
        tuple[str, ...], Setting("Do not score these fields or aggregates.", "A,B", keeps_models=True)
    ] = ()
    keep: Annotated[
        tuple[str, ...], Setting("Copy these into alerts, unscored: a transaction id, say.", "A,B", keeps_models=True)
    ] = ()
    roles: Annotated[
        tuple[tuple[str, str], ...],
        Setting(
            f"Take a field as one of: {', '.join(ROLES)}.",
            "FIELD=ROLE",
            syntax="pairs",
            unset="found from the values",
            flag="role",
            see="events.md#roles",
        ),
    ] = ()
    where: Annotated[
        str | None,
        Setting("Watch only some events: `risk = high and amount > 100`.", "CONDITION", see="events.md#conditions"),
    ] = None

    window: Annotated[
        float | None,
        Setting("Score aggregates for each key and window, not events.", "1m", syntax="duration", see="windows.md"),
    ] = None
    step: Annotated[
        float | None, Setting("How far a window slides.", "10s", syntax="duration", unset="the window's length")
    ] = None
    grace: Annotated[
        float | None,
        Setting(
            "How late an event may be.", "30s", syntax="duration", unset="half a step, 5s to 5m", keeps_models=True
        ),
    ] = None
    aggregates: Annotated[
        tuple[str, ...],
        Setting(
            "Such as `bought = sum(amount) where side = buy`, or `skew = bought / sold`.",
            "NAME=FORMULA",
            syntax="definitions",
            unset="a summary of each field",
            flag="aggregate",
            see="windows.md#aggregates",
        ),
    ] = ()

    silence: Annotated[
        bool, Setting("Page when a busy key or a partition stops.", keeps_models=True, see="windows.md#silence")
    ] = True
    least_silence: Annotated[
        float | None, Setting("No shorter silence pages.", "1m", syntax="duration", unset="about 1m", keeps_models=True)
    ] = None
    budget: Annotated[  # pages a second, over all partitions
        float | None,
        Setting(
            "Pages to expect on ordinary data. Silence is not counted.",
            "5/day",
            syntax="rate",
            unset="at most about one a month",
            keeps_models=True,
            see="detection.md#the-threshold",
        ),
    ] = None
    contamination: Annotated[
        float | None,
        Setting("Instead of a budget: the share of events to flag.", "0.01", range=(0, 0.5), keeps_models=True),
    ] = None
    threshold: Annotated[
        float | None, Setting("Instead of a budget: a fixed score.", "SCORE", range=(0, 1000), keeps_models=True)
    ] = None
    rules: Annotated[
        tuple[str, ...],
        Setting(
            "What is worth a page, such as `cpu = up, by 5, by 10%, max 95`.",
            "FIELD=RULE",
            syntax="definitions",
            keeps_models=True,
            flag="rule",
            see="detection.md#rules",
        ),
    ] = ()

    reference: Annotated[
        str | None,
        Setting(
            "A known-good file that fixes what is normal. The models depend on its content, not its path.",
            "FILE",
            keeps_models=True,
            see="detection.md#a-fixed-reference",
        ),
    ] = None
    reference_digest: str | None = None  # of the file's content

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        """From values as users write them, by name: text as on the command line, or lists, tables and numbers."""
        known = declared(cls)
        for name in given.keys() - known:
            raise BadSetting(f"There is no setting {name!r}. {did_you_mean(name, known)}".strip())
        values = {name: syntax_of(known[name]).read(known[name], value) for name, value in given.items()}
        values = {name: value for name, value in values.items() if value not in (None, (), "")}
        if "reference" in values:
            values["reference_digest"] = _file_digest(values["reference"])
        return cls(**values)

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
        if self.contamination == 0:
            raise BadSetting("--contamination must be above 0.")
        try:
            ModelSettings.__post_init__(self)
        except ValueError as error:
            raise BadSetting(str(error)) from None

    @property
    def given(self) -> dict[str, Any]:
        """The settings that differ from their default, by name."""
        values = ((member, getattr(self, member.name)) for member in msgspec.structs.fields(self))
        return {member.name: value for member, value in values if value != member.default}

    @property
    def digest(self) -> str:
        portable = {name: value for name, value in self.given.items() if name != "reference"}
        return hashlib.sha256(msgspec.json.encode(portable)).hexdigest()[:8]

    @property
    def shape(self) -> dict[str, Any]:
        """The given settings whose change makes stored models meaningless, as JSON values."""
        return shape_of(self.given)

    @property
    def options(self) -> ModelSettings:
        return ModelSettings(**{name: getattr(self, name) for name in declared(ModelSettings)})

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


def shape_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """One spelling for each shape: without defaults, settings that keep the models, or an order that means nothing."""
    known, shape = declared(Settings), {}
    for name, value in _as_json(given).items():
        if name not in known or not (known[name].keeps_models or value == _as_json(known[name].default)):
            shape[name] = sorted(value) if name == "fields" else value
    if shape.get("step") == shape.get("window"):
        shape.pop("step", None)
    return shape


def _as_json(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def _file_digest(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise BadSetting(f"Cannot read the reference file {path}: {error.strerror}.") from None
