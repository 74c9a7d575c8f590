"""What the operator should hear about the events. Above all: that nothing is being watched."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Floats
from stream.config.settings import Settings
from stream.formats.known import AUTO, DEBEZIUM, JSON
from stream.formats.records import Fault
from stream.formats.table import Table
from stream.formats.values import MOST_FIELDS
from stream.pipeline import checks
from stream.pipeline.result import BatchResult
from stream.pipeline.roles import A_TIME, BINARY, Role, time_rank
from stream.pipeline.schema import Schema

NARROWEST_FILTER = 100_000  # events in a row that a filter may pass over without a warning
YEAR = 365 * 86_400
FALLBACK = "Kafka's timestamps are used, or for a file one a second"


@dataclass
class Notices:
    """These are for the log and may depend on batching. A message may come again; its reader drops repeats."""

    told: list[str] = field(default_factory=list)  # the format and the roles that have been noted
    unread: int = 0  # records in a row
    unmatched: int = 0
    missing: dict[str, int] = field(default_factory=dict)  # for each scored number, the events since its last value

    def on_schema(self, schema: Schema, settings: Settings, result: BatchResult) -> None:
        if schema.format not in (None, JSON) and (note := f"The records' format is {schema.format}.") not in self.told:
            self.told.append(note)
            result.notes.append(note)
        if settings.format not in (AUTO, schema.format):
            result.warnings.append(
                f"The models were learned from {schema.format}, which is still how records are read. "
                f"--format {settings.format} needs another --group."
            )
        decided = {
            f"{found.role} {name}": name for name, found in schema.fields.items() if found.role != Role.UNDECIDED
        }
        if not schema.sampled and len(decided) < len(schema.fields):
            return  # the rest will follow shortly, and all belong in one line
        if not (news := sorted(decided.keys() - set(self.told))):
            return
        self.told += news
        fresh = sorted(map(decided.__getitem__, news))
        result.notes.append(schema.describe(fresh))
        if not schema.columns and not settings.window:
            result.warnings.append(
                "No field can be scored, so only silence is watched. Name some with --fields, or count with --window."
            )
        for name in filter(None, map(schema.find, settings.key_fields)):
            if schema.fields[name].role is Role.UNDECIDED:
                result.warnings.append(f"The key field {name!r} has had no value yet, so it tells no events apart.")
        for name in set(schema.times[1:]) & set(fresh):
            result.warnings.append(f"Some events lack their time in {schema.time!r}. It is now read from {name!r} too.")
        for name in fresh if schema.format == DEBEZIUM else ():
            if schema.fields[name].why == BINARY:
                result.warnings.append(
                    f"{name!r} is binary, and is not watched. If it is a decimal, its scale is not in the records: "
                    "set decimal.handling.mode=double, or the converter's schemas.enable=true."
                )
        if schema.doubt:
            result.warnings.append(f"{schema.doubt.rstrip('.')}. Until then {FALLBACK}.")
        elif schema.knows_time(settings) and not schema.time:
            timelike = (name for name in fresh if time_rank(name) is not None or schema.fields[name].why == A_TIME)
            if (unread := [name for name in timelike if name not in schema.columns]) or settings.window:
                why = f" ({unread[0]!r} does not hold it in a known form and order)" if unread else ""
                result.warnings.append(f"No field gives the time{why}, so {FALLBACK}. See --time and --time-format.")

    def on_table(self, table: Table, schema: Schema, settings: Settings, seen: int, result: BatchResult) -> None:
        """`seen` events came before these."""
        self.unread = 0 if len(table) else self.unread + len(table.rejects)
        if self.unread >= checks.ENOUGH // 10:
            result.warnings.append("No recent record could be read, so nothing is watched. See the rejects' reasons.")
        if any(reject.reason is Fault.NEEDS_REGISTRY for reject in table.rejects):
            result.warnings.append("Some records look like Avro, Protobuf or JSON Schema. Give --schema-registry URL.")
        if schema.full and table.indexes is None:
            result.warnings.append(f"The events have had {MOST_FIELDS:,} different fields. New ones are not watched.")
        for name in schema.maps:
            result.warnings.append(f"The members of {name or 'the events'} keep changing. New ones are not watched.")
        if seen < checks.ENOUGH <= seen + len(table):
            result.warnings += filter(
                None, [checks.complaint(schema, settings), checks.missing_inputs(schema, settings)]
            )
        if table.skipped:
            self.on_filter(table.skipped + len(table), len(table), result)
        gone = np.isnan(table.numbers[-1:]).ravel()
        for name, j in table.columns.items() if len(table) and (gone.any() or self.missing) else ():
            before = self.missing.pop(name, 0)
            if gone[j] and np.isnan(table.numbers[:, j]).all():
                self.missing[name] = before + len(table)
                if before < checks.ENOUGH <= self.missing[name] and len(table.columns) == len(self.missing):
                    result.warnings.append(f"No scored field has held a number for {checks.ENOUGH:,} events or more.")
                elif before < NARROWEST_FILTER <= self.missing[name]:
                    result.warnings.append(f"{name!r} has held no number for {NARROWEST_FILTER:,} events or more.")

    def on_times(self, now: Floats, stopped: bool, result: BatchResult) -> None:
        if stopped:
            result.warnings.append(f"The events have stopped carrying their time, so {FALLBACK}.")
        if 0 <= now[-1] < YEAR and now[-1] - now[0] < YEAR and len(now) > 1:
            result.warnings.append(
                "The events are dated 1970: they have no time field, or it holds small numbers. Name one with --time."
            )

    def on_strays(self, strays: int, key: str | None, result: BatchResult) -> None:
        result.strays += strays
        if strays:
            result.warnings.append(
                f"Some events{f' of {key}' if key else ''} have times far from those of the rest. "
                "The clock does not follow them; check their producer's."
            )

    def on_late(self, late: int, result: BatchResult) -> None:
        result.late += late
        if late:
            result.warnings.append("Some events came after their window had closed. A longer --grace would count them.")

    def on_filter(self, events: int, matched: int, result: BatchResult) -> None:
        result.filtered += events - matched
        self.unmatched = 0 if matched else self.unmatched + events
        if self.unmatched >= NARROWEST_FILTER:
            result.warnings.append("No recent event has met --where or --fields, so nothing is watched.")
