"""The fields of a partition's events, learned from the events themselves."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from stream.config.rules import parse_rule
from stream.config.settings import Settings
from stream.formats import times
from stream.formats.times import UTC_ZONE, Spelling
from stream.formats.values import ABSENT, LONGEST_CATEGORY, MOST_FIELDS, Leaves, Path, is_blank, to_number
from stream.pipeline import roles
from stream.pipeline.fields import timing
from stream.pipeline.fields.given import BY_SETTINGS, chosen_role, given_role
from stream.pipeline.fields.names import among, same_name
from stream.pipeline.fields.names import covers as covers
from stream.pipeline.fields.tags import TagFinder
from stream.pipeline.roles import Role, Value

SAMPLE = 32  # values that a field must show before it gets a role, unless the settings give it one
MOST_COLUMNS, MOST_LISTED = 500, 100
MOST_GROWTHS = 200  # events that bring one object new members, after which it is a map and its names are data
FIRST_REVIEW, LONGEST_WAIT = 128, 1024  # records that go unscored while the time is unknown; and while --time is absent
MAY_BE_TIME = "perhaps the time"
RETIRED = " (retired)"


@dataclass
class Field:
    path: Path
    role: Role = Role.UNDECIDED
    why: str = ""  # the reason to ignore it, the kind of a number or category, or the spelling of a time
    sample: list[Value] = field(default_factory=list)
    common: list[str] = field(default_factory=list)  # a category's commonest values in its sample
    since: int = 0  # the position of the record with which the sample began
    time_format: str | None = None


@dataclass
class Schema:
    """A column keeps its number for good. A field whose role is revised retires its column, and may get a new one."""

    fields: dict[str, Field] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)  # the fields that are scored, and retired ones
    retired: dict[str, Field] = field(default_factory=dict)  # by the name in `columns`
    order: list[str] = field(default_factory=list)  # of the fields in the events; it matters only to speed
    times: list[str] = field(default_factory=list)  # an event's time is in the first of these that it has
    hour: str | None = None  # the field that completes a `time` which is only a date
    doubt: str | None = None  # what the user must settle before the time can be read
    sampled: bool = False  # some field has shown a whole sample
    growths: dict[str, int] = field(default_factory=lambda: {"": 0})  # of each object, by dotted name
    format: str | None = None  # None until it is recognised
    objects: int = 0  # JSON objects that have come meanwhile
    records: int = 0  # before those that are being decoded
    tag_finder: TagFinder = field(default_factory=TagFinder)

    @property
    def time(self) -> str | None:
        return self.times[0] if self.times else None

    @property
    def scored(self) -> dict[str, int]:
        """The column of each field that has one."""
        return {name: j for j, name in enumerate(self.columns) if name not in self.retired}

    @property
    def full(self) -> bool:
        return len(self.fields) >= MOST_FIELDS

    @property
    def maps(self) -> list[str]:
        return [name for name, growths in self.growths.items() if growths >= MOST_GROWTHS]

    def with_role(self, role: Role) -> list[str]:
        return [name for name, found in self.fields.items() if found.role is role]

    def has_room(self, path: Path) -> bool:
        """Whether the object at this path, or the nearest known one around it, may get new members."""
        return not self.full and self.growths[self._nearest(path)] < MOST_GROWTHS

    def find(self, wanted: str) -> str | None:
        """The field that a name in the settings means."""
        return (
            wanted if wanted in self.fields else next((name for name in self.fields if same_name(name, wanted)), None)
        )

    def knows_time(self, settings: Settings) -> bool:
        """Whether it is settled where the events' time comes from."""
        if self.times or self.doubt:
            return True
        if settings.time:
            return self.records >= LONGEST_WAIT
        waiting = any(found.why == MAY_BE_TIME for found in self.fields.values())
        return self.sampled or self.records >= FIRST_REVIEW or not waiting

    def is_changed_by(self, leaves: Leaves) -> bool:
        """Whether `learn` may add a field or give one its role. If not, the event is sampled now."""
        sampled = []
        for name, (path, value) in leaves.items():
            found = self.fields.get(name)
            if not found and self.has_room(path[:-1]):
                return True
            if found and found.role is Role.UNDECIDED and not is_blank(value):
                if len(found.sample) in (0, SAMPLE - 1) or (found.why == MAY_BE_TIME and not self.times):
                    return True
                sampled.append((found, value))
        for found, value in sampled:
            found.sample.append(as_sampled(value))
        return False

    def learn(self, leaves: Leaves, settings: Settings, position: int) -> None:
        """From the event in the record at this position in the stream."""
        is_first = not self.fields
        self._add_fields(leaves)
        shown = [name for name in self.with_role(Role.UNDECIDED) if not is_blank(leaves.get(name, ABSENT)[1])]
        for name in shown:
            found = self.fields[name]
            found.sample.append(as_sampled(leaves[name][1]))
            if len(found.sample) == 1:
                found.since, found.why = position, MAY_BE_TIME * self._may_be_time(name, settings)
        for name in self.likeliest_times(name for name in shown if self.fields[name].why == MAY_BE_TIME):
            found = self.fields[name]
            if self.has_time(leaves):
                found.why = ""
            elif len(found.sample) >= SAMPLE:
                self.consider_time(name, settings, position)
            elif self._is_usual_time(name, settings) or (is_first and self._has_time_name(name, settings)):
                self._take_time(name, timing.at_a_glance(found.sample[-1], settings.time_format))
        for name in sorted(shown, key=lambda name: (roles.time_rank(name) or 0, name)):
            self._decide(name, settings, final=len(self.fields[name].sample) >= SAMPLE)
        if self.time in leaves and not self.hour:
            self._find_hour(leaves[self.time][1], leaves)

    def settle(self, settings: Settings) -> None:
        """Give a role to every field that has shown a value, however few."""
        shown = [name for name in self.with_role(Role.UNDECIDED) if self.fields[name].sample]
        for name in self.likeliest_times(name for name in shown if self.fields[name].why == MAY_BE_TIME):
            if not self.times:
                self.consider_time(name, settings, self.records)
        for name in shown:
            self._decide(name, settings, final=True)

    def reconsider(self, settings: Settings) -> None:
        """Fields that were only set aside by other settings start afresh."""
        for name, found in self.fields.items():
            if found.why == BY_SETTINGS and given_role(name, settings) != (Role.IGNORED, BY_SETTINGS):
                self.fields[name] = Field(found.path)

    def assign(self, name: str, role: Role, why: str = "") -> None:
        found = self.fields[name]
        if name in self.columns:
            self.columns[self.columns.index(name)], self.retired[name + RETIRED] = name + RETIRED, found
        if role in (Role.NUMBER, Role.CATEGORY) and len(self.columns) >= MOST_COLUMNS:
            role, why = Role.IGNORED, f"over the limit of {MOST_COLUMNS} scored fields"
        self.fields[name] = Field(found.path, role, why)
        if role in (Role.NUMBER, Role.CATEGORY):
            self.columns.append(name)

    def has_time(self, leaves: Leaves) -> bool:
        spelled = ((leaves.get(name, ABSENT)[1], self.fields[name].time_format) for name in self.times)
        return any(not math.isnan(times.to_time(value, UTC_ZONE, form)) for value, form in spelled)

    def likeliest_times(self, names: Iterable[str]) -> list[str]:
        """Usual names first, then the finer times, then dates before numbers."""

        def doubt(name: str) -> tuple[float, int, bool, str]:
            rank, sample = roles.time_rank(name), self.fields[name].sample
            if rank is not None:
                return rank, 0, False, name
            return math.inf, -len(set(sample)), not math.isnan(to_number(sample[0])), name

        return sorted(names, key=doubt)

    def consider_time(self, name: str, settings: Settings, position: int) -> None:
        """Make it a time field if its sample bears that out. The event at `position` has no time."""
        found, named = self.fields[name], same_name(settings.time or "", name)
        spelled = timing.of_sample(name, found.sample, None if self.times else settings.time_format, named=named)
        if isinstance(spelled, str):
            if not self.times and (named or (found.since < SAMPLE and len(found.path) == 1)):
                self.doubt = self.doubt or spelled
        elif spelled and self._is_usual_time(name, settings):
            self._take_time(name, spelled)
        elif spelled and (self.times or position - found.since < 2 * SAMPLE):  # a first time field is in most events
            replaces = bool(self.times) and (roles.time_rank(name) is not None or ":" in str(found.sample[-1]))
            if timing.runs_like_a_clock(name, found.sample, spelled, may_stand=replaces):
                self._take_time(name, spelled)

    def lacks(self, setting: str, missing: Iterable[str]) -> str | None:
        if not self.fields or not (names := ", ".join(map(repr, missing))):
            return None
        have = ", ".join(sorted(self.fields, key=lambda name: (self.fields[name].role is not Role.TAG, name))[:30])
        return f"{setting} names {names}, but no event has such a field. They have: {have}."

    def role_of(self, name: str) -> str:
        found = self.fields[name]
        why = found.time_format if found.why == Spelling.FORMATTED else found.why
        return f"{found.role} ({why})" if why else found.role

    def describe(self, names: list[str]) -> str:
        groups: dict[str, list[str]] = {}
        for name in names:
            groups.setdefault(self.role_of(name), []).append(name)
        listed = {
            role: ", ".join(group[:MOST_LISTED]) + ", ..." * (len(group) > MOST_LISTED)
            for role, group in groups.items()
        }
        return "Field roles. " + "; ".join(map(": ".join, sorted(listed.items())))

    def _add_fields(self, leaves: Leaves) -> None:
        new = {name: path for name, (path, _) in leaves.items() if name not in self.fields and self.has_room(path[:-1])}
        self.order += list(new)[: MOST_FIELDS - len(self.order)]
        for grown in {self._nearest(path[:-1]) for path in new.values()}:
            self.growths[grown] += 1
        for name, path in sorted(new.items())[: MOST_FIELDS - len(self.fields)]:
            self.fields[name] = Field(path)
            for depth in range(1, len(path)):
                self.growths.setdefault(".".join(path[:depth]), 0)

    def _nearest(self, path: Path) -> str:
        return next(name for depth in range(len(path), -1, -1) if (name := ".".join(path[:depth])) in self.growths)

    def _decide(self, name: str, settings: Settings, *, final: bool) -> None:
        found = self.fields[name]
        if found.role is not Role.UNDECIDED or (found.why == MAY_BE_TIME and not final):
            return
        self.sampled |= final
        if not (decided := given_role(name, settings)) and final:
            chosen, ruled = chosen_role(name, settings), among(name, dict(map(parse_rule, settings.rules)))
            decided = (
                (chosen, "") if chosen else roles.infer(name, found.sample, wanted=bool(settings.fields), ruled=ruled)
            )
        if decided:
            self.assign(name, *decided)
            if self.fields[name].role is Role.CATEGORY and final:
                self.fields[name].common = roles.commonest(found.sample, decided[1])

    def _has_time_name(self, name: str, settings: Settings) -> bool:
        return same_name(settings.time, name) if settings.time else roles.time_rank(name) is not None

    def _is_usual_time(self, name: str, settings: Settings) -> bool:
        """Whether its name, at the start of the stream, is enough to trust it."""
        early = not self.times and self.fields[name].since < SAMPLE and "." not in name
        return self._has_time_name(name, settings) and (early or bool(settings.time))

    def _may_be_time(self, name: str, settings: Settings) -> bool:
        if settings.time and not self.times:
            return same_name(settings.time, name)
        if among(name, (*settings.fields, *settings.key_fields, *(named for named, _ in settings.roles))):
            return False
        if roles.time_rank(name) is not None and not self.sampled:
            return True
        claimed = among(name, (*settings.ignore, *settings.inputs))
        return not claimed and timing.looks_like_time(name, self.fields[name].sample[0], settings.time_format)

    def _take_time(self, name: str, spelled: timing.Spelled | None) -> None:
        if spelled:
            self.assign(name, Role.TIME, spelled.spelling)
            self.fields[name].time_format, self.doubt = spelled.format, None
            self.times.append(name)

    def _find_hour(self, date: object, leaves: Leaves) -> None:
        if ":" in str(date) or times.spelling_of(date) is Spelling.EPOCH:
            return
        for name, found in self.fields.items():
            free = found.role in (Role.UNDECIDED, Role.IGNORED) and same_name(name, "time")
            if free and times.HOUR_ALONE.fullmatch(str(leaves.get(name, ABSENT)[1])):
                self.hour, self.fields[name] = name, Field(found.path, Role.INPUT, "the hour of the day")


def as_sampled(value: Any) -> Value:
    if isinstance(value, list | dict):
        return roles.OPAQUE
    return value if isinstance(value, bool | float) else str(value)[:LONGEST_CATEGORY]
