"""The fields of a partition's events, learned from the events themselves."""

from dataclasses import dataclass, field
from typing import Any

from stream.errors import BadSetting
from stream.events import roles
from stream.events.roles import Role, Value
from stream.events.values import LONGEST_CATEGORY, Leaves, Path
from stream.settings import Settings

SAMPLE = 32  # values that a field must show before it gets a role
MOST_FIELDS, MOST_COLUMNS = 2000, 500
PATIENCE = 1000  # events in which a field that the settings name must appear


@dataclass
class Field:
    path: Path
    role: Role = Role.UNDECIDED
    why: str = ""  # the reason to ignore it, or the spelling of a time
    sample: list[Value] = field(default_factory=list)


@dataclass
class Schema:
    """A field gets its role at the event that completes its sample, and keeps it."""

    fields: dict[str, Field] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)  # the fields that are scored
    time: str | None = None
    key: str | None = None

    @property
    def full(self) -> bool:
        return len(self.fields) >= MOST_FIELDS

    def would_change(self, leaves: Leaves) -> bool:
        """Whether surveying this event would add a field or give one its role."""
        for name, (_, value) in leaves.items():
            found = self.fields.get(name)
            if (value is not None and len(found.sample) == SAMPLE - 1) if found else not self.full:
                return True
        return False

    def survey(self, leaves: Leaves, settings: Settings) -> None:
        """Learn from one event."""
        ripe = set()
        for name, (path, value) in sorted(leaves.items()):
            if name not in self.fields and not self.full:
                self.fields[name] = Field(path)
            found = self.fields.get(name)
            if found and found.role is Role.UNDECIDED and value is not None:
                found.sample.append(_sampled(value))
                if len(found.sample) >= SAMPLE:
                    ripe.add(name)
        for name in sorted(ripe, key=lambda name: (roles.time_rank(name) or 0, name)):
            self._decide(name, settings)

    def check(self, settings: Settings) -> None:
        """Refuse settings that name a field which no event has had."""
        named = [("--key", settings.key), ("--time", settings.time), *(("--fields", name) for name in settings.fields)]
        for flag, wanted in named:
            if wanted and self.fields and not any(covers(wanted, name) for name in self.fields):
                have = ", ".join(list(self.fields)[:30])
                raise BadSetting(f"{flag} names {wanted!r}, but no event has such a field. They have: {have}.")

    def describe(self, names: list[str]) -> str:
        groups: dict[str, list[str]] = {}
        for name in names:
            found = self.fields[name]
            groups.setdefault(f"{found.role} ({found.why})" if found.why else found.role, []).append(name)
        return "Field roles. " + "; ".join(f"{role}: {', '.join(group)}" for role, group in sorted(groups.items()))

    def _decide(self, name: str, settings: Settings) -> None:
        found = self.fields[name]
        found.role, found.why = self._role(name, found.sample, settings)
        found.sample = []
        if found.role is Role.TIME:
            self.time = name
        elif found.role is Role.KEY:
            self.key = name
        elif found.role is not Role.IGNORED:
            self.columns.append(name)

    def _role(self, name: str, sample: list[Value], settings: Settings) -> tuple[Role, str]:
        def among(*names: str | None) -> bool:
            return any(covers(wanted, name) for wanted in names if wanted)

        if not self.key and among(settings.key):
            return Role.KEY, ""
        if not self.time and among(settings.time):
            if not (spelling := roles.time_spelling(sample, named=True)):
                raise BadSetting(f"--time names {name!r}, but {sample[0]!r} is neither ISO 8601 nor an epoch time.")
            return Role.TIME, spelling
        usual_time = not (self.time or settings.time or among(*settings.fields)) and roles.time_rank(name) is not None
        if usual_time and (spelling := roles.time_spelling(sample, named=False)):
            return Role.TIME, spelling
        if among(*settings.ignore, *settings.keep) or (settings.fields and not among(*settings.fields)):
            return Role.IGNORED, "by the settings"
        if not settings.fields and (reason := roles.reason_to_ignore(name, sample)):
            return Role.IGNORED, reason
        if len(self.columns) >= MOST_COLUMNS:
            return Role.IGNORED, f"over the limit of {MOST_COLUMNS} scored fields"
        return roles.measured_as(sample), ""


def covers(wanted: str, name: str) -> bool:
    """Whether a name in the settings means this field, or an object that holds it. Case and spacing do not count."""
    wanted_parts, parts = (["".join(roles.words(part)) or part for part in text.split(".")] for text in (wanted, name))
    return parts[: len(wanted_parts)] == wanted_parts


def _sampled(value: Any) -> Value:
    if isinstance(value, list | dict):
        return roles.OPAQUE
    return value if isinstance(value, bool | float) else str(value)[:LONGEST_CATEGORY]
