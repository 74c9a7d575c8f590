"""Roles are reviewed at fixed positions in the stream, from the records just before each."""

import math
from itertools import pairwise

from stream.config.settings import Settings
from stream.formats.values import Leaves, is_blank, to_number
from stream.pipeline import roles
from stream.pipeline.fields import timing
from stream.pipeline.fields.given import BY_SETTINGS, given_role
from stream.pipeline.fields.names import among
from stream.pipeline.roles import Role
from stream.pipeline.schema import FIRST_REVIEW, SAMPLE, Field, Schema, as_sampled

LONGEST_INTERVAL = 16_384  # records; intervals double up to this
LAST_TAG_REVIEW = 8192  # the position after which a key's rows are no longer split into series


def next_review(position: int) -> int:
    if position < LONGEST_INTERVAL:
        return max(FIRST_REVIEW, 1 << position.bit_length())
    return (position // LONGEST_INTERVAL + 1) * LONGEST_INTERVAL


def sample(schema: Schema, leaves: Leaves, position: int) -> None:
    """One of the last records before a review."""
    untimed = not schema.has_time(leaves)
    for name, (_, value) in leaves.items():
        found = schema.fields.get(name)
        if found and (_may_mislead(name, found) or (untimed and _may_hold_times(found))) and not is_blank(value):
            found.since = position if len(found.sample) <= 1 else found.since
            found.sample.append(as_sampled(value))


def review(schema: Schema, settings: Settings) -> None:
    due = [name for name, found in schema.fields.items() if found.role is not Role.UNDECIDED]
    due = [name for name in due if 4 * len(schema.fields[name].sample) >= 3 * SAMPLE]
    _look_for_time(schema, settings, [name for name in due if _may_hold_times(schema.fields[name])])
    for name in due:
        found = schema.fields[name]
        if _may_mislead(name, found) and not given_role(name, settings) and _is_measurement(name, found):
            schema.assign(name, *roles.infer(name, found.sample, wanted=True))
        del found.sample[:-1]  # the last value shows whether a time has moved by the next review
    for name in schema.tag_finder.tags():
        schema.assign(name, Role.TAG)


def tag_candidates(schema: Schema, settings: Settings) -> list[str]:
    """The categories that may yet prove to tell a key's series apart."""
    if schema.records >= LAST_TAG_REVIEW or schema.with_role(Role.TAG) or not schema.with_role(Role.NUMBER):
        return []
    inferred = (name for name in schema.with_role(Role.CATEGORY) if not schema.fields[name].why)
    return [name for name in inferred if not among(name, (*settings.inputs, *dict(settings.roles)))]


def _look_for_time(schema: Schema, settings: Settings, names: list[str]) -> None:
    """Among ignored fields that were sampled from events with no time."""
    known = len(schema.times)
    for name in schema.likeliest_times(names):
        allowed = among(name, [settings.time]) if settings.time and not known else not among(name, settings.ignore)
        last = schema.fields[name].sample[-1]
        if allowed and len(schema.times) == known and timing.looks_like_time(name, last, settings.time_format):
            schema.consider_time(name, settings, schema.records)


def _may_hold_times(found: Field) -> bool:
    return found.role is Role.IGNORED and found.why in (roles.A_TIME, BY_SETTINGS)


def _may_mislead(name: str, found: Field) -> bool:
    """A sequence that its name does not explain, or a category that began with one placeholder such as None."""
    if found.role is Role.IGNORED:
        return found.why == roles.A_SEQUENCE and roles.last_word(name) not in roles.COUNTING_WORDS
    return found.role is Role.CATEGORY and len(found.common) == 1 and not found.common[0].isdecimal()


def _is_measurement(name: str, found: Field) -> bool:
    numbers = [number for number in map(to_number, found.sample) if not math.isnan(number)]
    if roles.infer(name, found.sample, wanted=False)[0] is not Role.NUMBER or len(set(numbers)) < 3:
        return False
    steps = [b - a for a, b in pairwise(numbers)]
    return found.role is Role.CATEGORY or 8 * sum(step < 0 or not step.is_integer() for step in steps) >= len(steps)
