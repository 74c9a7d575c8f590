"""A partition's first events, which come before their fields have roles. The model learns them afterwards."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stream.config.settings import Settings
from stream.formats.records import Records
from stream.formats.table import Table
from stream.formats.values import to_json
from stream.pipeline.arrivals import Arrivals
from stream.pipeline.decoding.documents import DocumentReader
from stream.pipeline.roles import Role
from stream.pipeline.schema import Schema

MOST_EVENTS, LARGEST_EVENT = 128, 16_384  # bytes
LAST_POSITION = 1024  # after which their keys' slots may have gone to others


class Held(NamedTuple):
    document: bytes
    offset: int
    time: float
    elapsed: float
    local: float
    slot: int


@dataclass
class Backlog:
    events: list[Held] = field(default_factory=list)

    def hold(self, arrivals: Arrivals) -> None:
        table = arrivals.table
        for row in np.flatnonzero(arrivals.wanted & (arrivals.positions < MOST_EVENTS)).tolist():
            if (document := to_json(table.documents[table.places[row]])) and len(document) <= LARGEST_EVENT:
                columns = table.offsets, arrivals.times, arrivals.elapsed, arrivals.local, arrivals.slots
                self.events.append(Held(document, *(column[row].item() for column in columns)))

    def take(self, position: int, schema: Schema, settings: Settings) -> tuple[list[Held], Table] | None:
        """The events and their table, under the roles that the schema has now."""
        events, self.events = self.events, []
        if not events or position >= LAST_POSITION:
            return None
        schema = deepcopy(schema)
        for name in schema.with_role(Role.UNDECIDED):
            schema.assign(name, Role.IGNORED)  # so that nothing is sampled or decided again
        records = Records.from_file([event.document for event in events], 0)
        table = Table.joined(
            list(DocumentReader(schema, replace(settings, key=None)).tables(records, 0, len(events), 0))
        )
        return ([events[place] for place in table.places], table) if len(table) else None
