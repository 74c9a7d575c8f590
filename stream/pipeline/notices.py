"""What the operator should hear about the events. Above all: that nothing is being watched."""

from dataclasses import dataclass, field

import numpy as np

from stream.config.settings import Settings
from stream.formats.records import Fault
from stream.formats.table import Table
from stream.formats.values import MOST_FIELDS
from stream.pipeline.result import BatchResult
from stream.pipeline.roles import Role, time_rank
from stream.pipeline.schema import PATIENCE, Schema

NARROWEST_FILTER = 100_000  # events in a row that a filter may pass over without a warning


@dataclass
class Notices:
    """These are for the log and may depend on batching. A message may come again; its reader drops repeats."""

    told: list[str] = field(default_factory=list)  # fields whose role has been noted
    unread: int = 0  # records in a row
    unmatched: int = 0
    missing: dict[str, int] = field(default_factory=dict)  # for each scored number, the events since its last value

    def on_schema(self, schema: Schema, settings: Settings, result: BatchResult) -> None:
        decided = [name for name, found in schema.fields.items() if found.role is not Role.UNDECIDED]
        if not schema.sampled and len(decided) < len(schema.fields):
            return  # the rest will follow shortly, and all belong in one line
        if not (fresh := sorted(set(decided) - set(self.told))):
            return
        self.told = decided
        result.notes.append(schema.describe(fresh))
        if not schema.columns and not settings.window:
            result.warnings.append(
                "No field can be scored, so only silence is watched. Name some with --fields, or count with --window."
            )
        for name in filter(None, map(schema.find, settings.key_fields)):
            if name not in decided:
                result.warnings.append(f"The key field {name!r} has had no value yet, so it tells no events apart.")
        if schema.knows_time(settings) and not schema.time:
            unread = [name for name in fresh if time_rank(name) is not None and name not in schema.columns]
            if unread or settings.window:
                result.warnings.append(
                    f"No field gives the time{f' ({unread[0]!r} holds none in a known form)' if unread else ''}, so "
                    "Kafka's timestamps are used, or one a second for a file. See --time and --time-format."
                )

    def on_events(self, events: Table, schema: Schema, settings: Settings, seen: int, result: BatchResult) -> None:
        """`seen` events came before these."""
        self.unread = 0 if len(events) else self.unread + len(events.rejects)
        if self.unread >= PATIENCE // 10:
            result.warnings.append("No recent record could be read, so nothing is watched. See the rejects' reasons.")
        if any(reject.reason is Fault.NEEDS_REGISTRY for reject in events.rejects):
            result.warnings.append("Some records look like Avro, Protobuf or JSON Schema. Give --schema-registry URL.")
        if schema.full:
            result.warnings.append(f"The events have had {MOST_FIELDS:,} different fields. New ones are not watched.")
        for name in schema.maps:
            result.warnings.append(f"The members of {name or 'the events'} keep changing. New ones are not watched.")
        if seen < PATIENCE <= seen + len(events):
            schema.check(settings)
            result.warnings += filter(None, [missing_inputs(schema, settings)])
        gone = np.isnan(events.numbers[-1:]).ravel()
        for name, j in events.columns.items() if len(events) and (gone.any() or self.missing) else ():
            before = self.missing.pop(name, 0)
            if gone[j] and np.isnan(events.numbers[:, j]).all():
                self.missing[name] = before + len(events)
                if before < PATIENCE <= self.missing[name] and len(events.columns) == len(self.missing):
                    result.warnings.append(f"No scored field has held a number for {PATIENCE:,} events or more.")
                elif before < NARROWEST_FILTER <= self.missing[name]:
                    result.warnings.append(f"{name!r} has held no number for {NARROWEST_FILTER:,} events or more.")

    def on_late(self, late: int, result: BatchResult) -> None:
        result.late += late
        if late:
            result.warnings.append("Some events came after their window had closed. A longer --grace would count them.")

    def on_filter(self, events: int, matched: int, result: BatchResult) -> None:
        result.filtered += events - matched
        self.unmatched = 0 if matched else self.unmatched + events
        if self.unmatched >= NARROWEST_FILTER:
            result.warnings.append("No recent event has met --where, so nothing is watched.")


def missing_inputs(schema: Schema, settings: Settings) -> str | None:
    """Not an error while events flow, since a field may be rare."""
    return schema.lacks("A condition or aggregate", (name for name in settings.inputs if not schema.find(name)))
