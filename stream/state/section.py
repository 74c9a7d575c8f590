"""A snapshot is a set of sections, each with its own version and migrations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from stream.errors import Failure
from stream.state.members import Members, Plain, mismatch

Value = TypeVar("Value")
Stored = dict[str, tuple[int, Plain]]  # each section's version and members, by its name


@dataclass(frozen=True)
class Section(Generic[Value]):
    """To change what a released version stores, raise `version` and add the migration from the one before.

    A section that a snapshot lacks is version 0 with no members, so a new one gives its first state in `migrations[0]`.
    """

    name: str
    version: int
    to_state: Callable[[Value], Plain]
    from_state: Callable[..., Value]  # takes the `Members`, then whatever `read` is given
    migrations: Mapping[int, Callable[[Plain], Plain]] = field(default_factory=dict)  # from a version to the next

    def write(self, value: Value) -> Stored:
        return {self.name: (self.version, self.to_state(value))}

    def read(self, stored: Stored, *context: Any) -> Value:
        """Takes the section out of `stored`, so that what a migration replaces can be freed."""
        version, plain = stored.pop(self.name, (0, {}))
        if version > self.version:
            raise Failure(
                f"The saved state has version {version} of its {self.name} section, "
                f"and this release reads up to {self.version}. Upgrade isowatch."
            )
        for old in range(version, self.version):
            if old not in self.migrations:
                raise mismatch(f"version {old} of {self.name} has no migration" if old else f"{self.name} is missing")
            try:
                plain = self.migrations[old](plain)
            except KeyError as error:
                raise mismatch(f"version {old} of {self.name} lacks {error}") from None
        members = Members(self.name, plain)
        value = self.from_state(members, *context)
        members.check_all_read()
        return value
