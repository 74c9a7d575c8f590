"""isowatch init"""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from detectors.setting import declared
from stream.cli import sources
from stream.config.settings import Settings
from stream.config.syntax import syntax_of
from stream.errors import Failure
from stream.formats.known import JSON, METRIC_FORMATS
from stream.pipeline.checks import check, missing_inputs
from stream.pipeline.decoder import Decoder
from stream.pipeline.decoding.series_rules import HOST_TAGS
from stream.pipeline.roles import Role
from stream.pipeline.schema import Schema
from stream.telemetry import terminal

ENOUGH = 10_000  # records
ARTICLES = {Role.INPUT: "an", Role.TAG: "a"}
SUGGESTIONS = {
    "window": ('"1m"', "score each key's count and averages for every minute, instead of each event"),
    "budget": ('"5/day"', "pages to expect on ordinary data; without it, about one a month"),
    "timezone": ('"Europe/Berlin"', "for daily rhythm, and times that name no zone"),
}


def main(settings: Settings, **source: Any) -> None:
    schema, events, records = Schema(), 0, 0
    decoder = Decoder(schema, settings)
    for _, batch in sources.batches(settings, lambda _: None, **source):
        batch = batch[: ENOUGH - records]
        events, records = events + sum(map(len, decoder.decode(batch))), records + len(batch.values)
        if records >= ENOUGH:
            break
    if not events:
        raise Failure(
            f"None of {records:,} records can be read. Avro, Protobuf and JSON Schema need --schema-registry URL."
            if records
            else "There are no records to look at."
        )
    schema.settle(decoder.settings)
    check(schema, settings)
    sys.stdout.buffer.write("\n".join(_config(schema, settings, events, source)).encode() + b"\n")
    if complaint := missing_inputs(schema, settings):
        terminal.say(complaint, "bold yellow")
    if not schema.columns and not settings.window:
        terminal.say("No field can be scored. Give some a role, or count events with a window.", "bold yellow")


def _config(schema: Schema, settings: Settings, events: int, source: dict[str, Any]) -> Iterator[str]:
    """Client settings are left out, since they may hold secrets."""
    yield f"# Made by `isowatch init` from {events:,} events. Use it with --config."
    yield from (
        f"{name} = {_toml(source[name])}" for name in ("brokers", "topic") if source[name] and not source["file"]
    )
    yield ""
    given = settings.given if schema.format in (None, JSON) else {"format": schema.format} | settings.given
    for name, value in given.items():
        if name not in ("roles", "aggregates", "reference_digest"):
            yield f"{name} = {_toml(syntax_of(declared(Settings)[name]).spell(value))}"
    yield from (f"# {name} = {value}  # {why}" for name, (value, why) in _hints(schema).items() if name not in given)

    yield "\n# The role that each field was given. To change one, remove its first # and choose"
    yield '# "number", "category" or "ignored".\n[roles]'
    yield from (f"{_name(name)} = {_toml(role)}" for name, role in settings.roles)
    for name, found in sorted(schema.fields.items()):
        if found.role is Role.UNDECIDED:
            yield f"# {_name(name)} has had no value yet"
        elif found.role in (Role.KEY, Role.TIME, Role.INPUT, Role.TAG):
            yield f"# {_name(name)} is {ARTICLES.get(found.role, 'the')} {schema.role_of(name)}"
        elif name not in dict(settings.roles):
            yield f"# {_name(name)} = {_toml(found.role)}" + (f"  # {found.why}" if found.why else "")
    if settings.aggregates:
        yield "\n[aggregates]"
        for name, _, formula in (definition.partition("=") for definition in settings.aggregates):
            yield f"{_name(name.strip())} = {_toml(formula.strip())}"


def _hints(schema: Schema) -> dict[str, tuple[str, str]]:
    identifiers = [name for name, found in schema.fields.items() if found.why == "an identifier"]
    tags = sorted(schema.with_role(Role.TAG), key=lambda tag: tag not in HOST_TAGS)
    keys = (
        [*tags, *schema.with_role(Role.CATEGORY), *identifiers]
        if schema.format in METRIC_FORMATS
        else [*schema.with_role(Role.CATEGORY), *tags, *identifiers]
    )
    others = f"; or {', '.join(map(_name, keys[1:6]))}" if keys[1:] else ""
    return {
        "key": (_toml(keys[0] if keys else "@key"), f"what has a normal of its own{others}"),
        "time": (_toml(schema.time or "timestamp"), "found" if schema.time else "none found: Kafka's time is used"),
        "keep": (_toml(identifiers[:3] or ["id"]), "copied into alerts, unscored"),
    } | SUGGESTIONS


def _name(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)


def _toml(value: object) -> str:
    """JSON's strings and lists are TOML's too, but for the control characters that JSON leaves bare."""
    return terminal.CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
