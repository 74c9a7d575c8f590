"""The fields of a partition's events, learned from the events themselves."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from stream.config.conditions import Bound
from stream.config.rules import parse_rule
from stream.config.settings import Settings
from stream.errors import BadSetting
from stream.formats import times
from stream.formats.times import Spelling
from stream.formats.values import ABSENT, LONGEST_CATEGORY, MOST_FIELDS, Leaves, Path, is_blank
from stream.pipeline import roles, timing
from stream.pipeline.roles import Role, Value

SAMPLE = 32  # values that a field must show before it gets a role, unless the settings give it one
MOST_COLUMNS = 500
MOST_GROWTHS = 200  # events that bring one object new members, after which it is a map and its names are data
PATIENCE = 1000  # events in which a field that the settings name must appear
BY_SETTINGS = "by the settings"


@dataclass
class Field:
    path: Path
    role: Role = Role.UNDECIDED
    why: str = ""  # the reason to ignore it, or the spelling of a time
    sample: list[Value] = field(default_factory=list)
    common: list[str] = field(default_factory=list)  # a category's commonest values in its sample


@dataclass
class Schema:
    """A field keeps the role that it gets."""

    fields: dict[str, Field] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)  # the fields that are scored
    order: list[str] = field(default_factory=list)  # of the fields in the events; it matters only to speed
    time: str | None = None
    time_format: str | None = None
    hour: str | None = None  # the field that completes a `time` which is only a date
    sampled: bool = False  # some field has shown a whole sample
    growths: dict[str, int] = field(default_factory=lambda: {"": 0})  # of each object, by dotted name

    @property
    def full(self) -> bool:
        return len(self.fields) >= MOST_FIELDS

    @property
    def maps(self) -> list[str]:
        return [name for name, growths in self.growths.items() if growths >= MOST_GROWTHS]

    def has_room(self, path: Path) -> bool:
        """Whether the object at this path, or the nearest known one around it, may get new members."""
        return not self.full and self.growths[self._nearest(path)] < MOST_GROWTHS

    def find(self, wanted: str) -> str | None:
        """The field that a name in the settings means."""
        if wanted in self.fields:
            return wanted
        return next((name for name in self.fields if _parts(name) == _parts(wanted)), None)

    def knows_time(self, settings: Settings) -> bool:
        """Whether it is settled where the events' time comes from."""
        if self.time or settings.time:
            return bool(self.time)
        undecided = (name for name, found in self.fields.items() if found.role is Role.UNDECIDED)
        return self.sampled or not any(self._may_be_time(name, settings) for name in undecided)

    def lesson(self, leaves: Leaves, settings: Settings) -> bool:
        """Whether learning from this event may add a field or give one its role. If not, it is learned from now."""
        sampled = []
        for name, (path, value) in leaves.items():
            found = self.fields.get(name)
            if not found and self.has_room(path[:-1]):
                return True
            if found and found.role is Role.UNDECIDED and not is_blank(value):
                if len(found.sample) == SAMPLE - 1 or _given(name, settings) or self._may_be_time(name, settings):
                    return True
                sampled.append((found, value))
        for found, value in sampled:
            found.sample.append(_sampled(value))
        return False

    def learn(self, leaves: Leaves, settings: Settings) -> None:
        new = {name: path for name, (path, _) in leaves.items() if name not in self.fields and self.has_room(path[:-1])}
        self.order += list(new)[: MOST_FIELDS - len(self.order)]
        for grown in {self._nearest(path[:-1]) for path in new.values()}:
            self.growths[grown] += 1
        for name, path in sorted(new.items())[: MOST_FIELDS - len(self.fields)]:
            self.fields[name] = Field(path)
            for depth in range(1, len(path)):
                self.growths.setdefault(".".join(path[:depth]), 0)
        for name in sorted(leaves, key=lambda name: (roles.time_rank(name) or 0, name)):
            found, value = self.fields.get(name), leaves[name][1]
            if found and found.role is Role.UNDECIDED and not is_blank(value):
                found.sample.append(_sampled(value))
                self._decide(name, settings, final=len(found.sample) >= SAMPLE)
        if self.time in leaves and not self.hour:
            self._find_hour(leaves[self.time][1], leaves)

    def settle(self, settings: Settings) -> None:
        """Give a role to every field that has shown a value, however few."""
        for name, found in self.fields.items():
            if found.role is Role.UNDECIDED and found.sample:
                self._decide(name, settings, final=True)

    def reconsider(self, settings: Settings) -> None:
        """Fields that were only set aside by other settings start afresh."""
        for name, found in self.fields.items():
            if found.why == BY_SETTINGS and _given(name, settings) != (Role.IGNORED, BY_SETTINGS):
                self.fields[name] = Field(found.path)

    def check(self, settings: Settings) -> None:
        """Refuse settings that name a field which no event has had."""
        for flag, names in (("--key", settings.key_fields), ("--time", filter(None, [settings.time]))):
            if complaint := self.lacks(flag, (name for name in names if not self.find(name))):
                raise BadSetting(complaint)
        ruled = () if settings.window else dict(map(parse_rule, settings.rules))
        for flag, wanted in (("--fields", settings.fields), ("--rule", ruled)):
            if complaint := self.lacks(flag, self.uncovered(wanted)):
                raise BadSetting(complaint)

    def uncovered(self, wanted: Iterable[str]) -> list[str]:
        return [each for each in wanted if not any(covers(each, name) for name in self.fields)]

    def lacks(self, setting: str, missing: Iterable[str]) -> str | None:
        if not self.fields or not (names := ", ".join(map(repr, missing))):
            return None
        have = ", ".join(sorted(self.fields)[:30])
        return f"{setting} names {names}, but no event has such a field. They have: {have}."

    def role_of(self, name: str) -> str:
        found = self.fields[name]
        why = self.time_format if found.why == Spelling.FORMATTED else found.why
        return f"{found.role} ({why})" if why else found.role

    def describe(self, names: list[str]) -> str:
        groups: dict[str, list[str]] = {}
        for name in names:
            groups.setdefault(self.role_of(name), []).append(name)
        return "Field roles. " + "; ".join(f"{role}: {', '.join(group)}" for role, group in sorted(groups.items()))

    def _find_hour(self, date: object, leaves: Leaves) -> None:
        if ":" in str(date) or times.spelling_of(date) is Spelling.EPOCH:
            return
        for name, found in self.fields.items():
            free = found.role in (Role.UNDECIDED, Role.IGNORED) and _parts(name) == ("time",)
            if free and times.HOUR_ALONE.fullmatch(str(leaves.get(name, ABSENT)[1])):
                self.hour, self.fields[name] = name, Field(found.path, Role.INPUT, "the hour of the day")

    def _nearest(self, path: Path) -> str:
        return next(name for depth in range(len(path), -1, -1) if (name := ".".join(path[:depth])) in self.growths)

    def _may_be_time(self, name: str, settings: Settings) -> bool:
        if self.time or settings.time:
            return not self.time and _parts(settings.time or "") == _parts(name)
        claimed = (*settings.fields, *settings.key_fields, *(named for named, _ in settings.roles))
        return roles.time_rank(name) is not None and not _among(name, claimed)

    def _decide(self, name: str, settings: Settings, *, final: bool) -> None:
        found = self.fields[name]
        self.sampled |= final
        if self._may_be_time(name, settings):
            if spelled := _time_spelling(name, found.sample, settings, final=final):
                found.role, found.sample, self.time = Role.TIME, [], name
                found.why, self.time_format = spelled
            if spelled or not final:
                return
        if not (decided := _given(name, settings) or (final and _judged(name, found.sample, settings))):
            return
        found.role, found.why = decided
        if found.role is Role.CATEGORY and final:
            found.common = roles.commonest(found.sample)
        if found.role in (Role.NUMBER, Role.CATEGORY):
            if len(self.columns) < MOST_COLUMNS:
                self.columns.append(name)
            else:
                found.role, found.why = Role.IGNORED, f"over the limit of {MOST_COLUMNS} scored fields"
        found.sample = []


def covers(wanted: str, name: str) -> bool:
    """Whether a name in the settings means this field, or an object that holds it. Case and spacing do not count."""
    return _parts(name)[: len(_parts(wanted))] == _parts(wanted)


def same_name(one: str, other: str) -> bool:
    return _parts(one) == _parts(other)


@lru_cache(maxsize=4 * MOST_FIELDS)
def _parts(name: str) -> tuple[str, ...]:
    return tuple("".join(roles.words(part)) or part for part in name.split("."))


def _among(name: str, wanted: Iterable[str]) -> bool:
    return any(covers(each, name) for each in wanted)


@lru_cache(maxsize=4 * MOST_FIELDS)
def _given(name: str, settings: Settings) -> tuple[Role, str] | None:
    """The role that the settings leave no doubt about. It holds from the field's first value."""
    if _parts(name) in map(_parts, settings.key_fields):
        return Role.KEY, ""
    chosen = next(
        (
            Role(role.replace("gauge", "number").replace("counter", "number"))
            for wanted, role in settings.roles
            if covers(wanted, name)
        ),
        None,
    )
    left_out = _among(name, (*settings.ignore, *settings.keep)) or (
        settings.fields and not _among(name, settings.fields)
    )
    unscored = left_out or chosen is Role.IGNORED or settings.aggregates
    if _among(name, settings.inputs):
        bounded = _among(name, (clause.field for clause in settings.condition if isinstance(clause, Bound)))
        scored_as = chosen or (Role.NUMBER if bounded else Role.CATEGORY if settings.fields else None)
        return (Role.INPUT if unscored or not scored_as else scored_as), ""
    if unscored:
        return Role.IGNORED, BY_SETTINGS
    # The summary of a category in a window needs its sample.
    return (chosen, "") if chosen and not (chosen is Role.CATEGORY and settings.window) else None


def _judged(name: str, sample: list[Value], settings: Settings) -> tuple[Role, str]:
    if _among(name, (wanted for wanted, _ in settings.roles)):
        return Role.CATEGORY, ""
    if not settings.fields and (reason := roles.reason_to_ignore(name, sample)):
        return Role.IGNORED, reason
    return roles.measured_as(sample), ""


def _time_spelling(
    name: str, sample: list[Value], settings: Settings, *, final: bool
) -> tuple[Spelling, str | None] | None:
    if not (form := settings.time_format):
        return timing.spelling(name, sample, named=bool(settings.time), final=final)
    if form == Spelling.EPOCH:
        return Spelling.EPOCH, None
    if not math.isnan(times.to_time(sample[-1], ZoneInfo("UTC"), form)):
        return Spelling.FORMATTED, form
    if final:
        raise BadSetting(f"--time-format is {form!r}, which does not fit {sample[-1]!r} in {name!r}.")
    return None


def _sampled(value: Any) -> Value:
    if isinstance(value, list | dict):
        return roles.OPAQUE
    return value if isinstance(value, bool | float) else str(value)[:LONGEST_CATEGORY]
