"""One partition, from records to alerts."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.incidents import Turn
from detectors.model import Blame, Model, Rows, Verdicts
from detectors.threshold import Threshold
from stream.events import values
from stream.events.clock import Clock
from stream.events.decoder import Decoder
from stream.events.names import Names
from stream.events.records import Events, Records
from stream.events.roles import Role
from stream.events.schema import PATIENCE, Schema, covers
from stream.events.times import to_local
from stream.pipeline import snapshot, wording
from stream.pipeline.alert import Blamed, Reason
from stream.pipeline.ledger import Ledger, Moment, Origin
from stream.pipeline.outcome import Outcome, Scored
from stream.settings import Settings

MOST_KEYS, MOST_CATEGORIES = 1_000_000, 50_000
EVICTION_ROWS = 16_384  # limits are enforced at multiples of this position
LEAST_SHARE = 0.05  # of the blame, for a field to be listed
ENDINGS: dict[int, Reason] = {Turn.RECOVERED: "recovered", Turn.NEW_NORMAL: "new_normal", Turn.EXPIRED: "expired"}


@dataclass
class _Batch:
    """Events on their way through the model."""

    records: Records
    places: Ints
    times: Floats
    rows: Rows

    def moment(self, verdicts: Verdicts, row: int) -> Moment:
        at = verdicts.start + row
        offset = self.records.offsets[self.places[at]]
        return Moment(int(offset), float(self.times[at]), float(verdicts.scores[row]), verdicts.threshold)


@dataclass
class Pipeline:
    """Alerts are a function of the records and the settings alone: no batching, saving or restoring changes them."""

    settings: Settings
    model: Model
    ledger: Ledger
    schema: Schema = field(default_factory=Schema)
    clock: Clock = field(default_factory=Clock)
    keys: Names = field(default_factory=Names)
    categories: dict[int, Names] = field(default_factory=dict)  # by column
    told: list[str] = field(default_factory=list)  # fields whose role has been noted
    events: int = 0

    def __post_init__(self) -> None:
        self._decoder = Decoder(self.schema, self.settings)

    @classmethod
    def new(cls, settings: Settings, origin: Origin) -> Self:
        return cls(settings, Model(Threshold(settings.budget, origin.partitions)), Ledger(origin, settings.digest))

    @classmethod
    def restore(cls, saved: bytes) -> Self:
        return snapshot.load(saved, cls)

    def save(self) -> bytes:
        return snapshot.dump(self)

    def process(self, records: Records) -> Outcome:
        outcome, retrains = Outcome(), self.model.retrains
        for events in self._decoder.decode(records):
            self._follow_schema(outcome)
            outcome.rejects += events.rejects
            outcome.tombstones += events.tombstones
            outcome.events += len(events.places)
            if self.events < PATIENCE <= self.events + len(events.places):
                self.schema.check(self.settings)
            self.events += len(events.places)
            self._score(records, events, outcome)
        outcome.retrains = self.model.retrains - retrains
        return outcome

    def _follow_schema(self, outcome: Outcome) -> None:
        for j in range(self.model.n_fields, len(self.schema.columns)):
            category = self.schema.fields[self.schema.columns[j]].role is Role.CATEGORY
            self.model.add_field(category=category)
            if category:
                self.categories[j] = Names()
        decided = [name for name, found in self.schema.fields.items() if found.role is not Role.UNDECIDED]
        if len(decided) > len(self.told):
            outcome.notes.append(self.schema.describe(sorted(set(decided) - set(self.told))))
            self.told = decided
            if not self.schema.columns:
                outcome.warnings.append("No field can be scored, so nothing is watched. Name some with --fields.")

    def _score(self, records: Records, events: Events, outcome: Outcome) -> None:
        times = records.timestamps()[events.places] if events.times is None else events.times
        if not self.schema.columns or (self.settings.time and not self.schema.time):
            offsets = records.offsets[events.places]
            outcome.scored.append(Scored(offsets, times, np.full(len(times), np.nan), np.inf))
            return
        now, elapsed = self.clock.advance(times)
        times = np.where(np.isnan(times), now, times)
        local = to_local(now, self._decoder.zone)
        start = 0
        while start < len(times):
            part = slice(start, start + EVICTION_ROWS - self.model.position % EVICTION_ROWS)
            batch = _Batch(records, events.places[part], times[part], self._rows(events, elapsed, local, part))
            for verdicts in self.model.judge(batch.rows):
                self._report(batch, verdicts, outcome)
            if self.model.position % EVICTION_ROWS == 0:
                self._evict(batch.moment(verdicts, len(verdicts.scores) - 1), outcome)
            start = part.stop

    def _rows(self, events: Events, elapsed: Floats, local: Floats, part: slice) -> Rows:
        numbers, position = events.numbers[part], self.model.position
        for j, names in self.categories.items():
            codes = names.slots(events.categories[j][part], position)
            numbers[:, j] = np.where(codes, codes, np.nan)
        slots = (
            np.zeros(len(numbers), np.int64) if events.keys is None else self.keys.slots(events.keys[part], position)
        )
        return Rows(elapsed[part], local[part], slots, numbers)

    def _evict(self, at: Moment, outcome: Outcome) -> None:
        for j, names in self.categories.items():
            self.model.rarities[j].forget(names.evict(MOST_CATEGORIES))
        if len(idle := self.keys.evict(MOST_KEYS)):
            outcome.evicted += len(idle)
            outcome.alerts += [
                self.ledger.resolve(slot, at, "expired") for slot in self.model.forget_keys(idle).tolist()
            ]

    def _report(self, batch: _Batch, verdicts: Verdicts, outcome: Outcome) -> None:
        part = slice(verdicts.start, verdicts.start + len(verdicts.scores))
        offsets = batch.records.offsets[batch.places[part]]
        outcome.scored.append(Scored(offsets, batch.times[part], verdicts.scores, verdicts.threshold))
        firing = verdicts.turns["row"][verdicts.turns["turn"] <= Turn.WORSENED]
        blames = iter(self.model.explain(verdicts, firing))
        for row, slot, turn in verdicts.turns.tolist():
            at = batch.moment(verdicts, row)
            if turn in ENDINGS:
                outcome.alerts.append(self.ledger.resolve(slot, at, ENDINGS[turn]))
                continue
            key = str(self.keys.names[slot] or "") or None
            fields = self._blamed(next(blames), batch.rows.values[verdicts.start + row])
            kept = self._kept(batch.records.values[batch.places[verdicts.start + row]])
            outcome.alerts.append(self.ledger.fire(slot, key, at, fields, kept))
        if verdicts.drifted:
            outcome.alerts.append(self.ledger.drift(batch.moment(verdicts, len(verdicts.scores) - 1)))

    def _blamed(self, blames: list[Blame], row: Floats) -> tuple[Blamed, ...]:
        listed = []
        for blame in blames:
            name, value, share = self.schema.columns[blame.field], row[blame.field].item(), round(blame.share, 2)
            if share < LEAST_SHARE or np.isnan(value):
                continue
            if blame.field in self.categories:
                names = self.categories[blame.field].names
                listed.append(Blamed(name, names[int(value)], names[int(blame.expected)], None, None, share))
            else:
                band = (wording.rounded(x, blame.high - blame.low) for x in (blame.expected, blame.low, blame.high))
                listed.append(Blamed(name, value, next(band), next(band), next(band), share))
        return tuple(listed)

    def _kept(self, record: bytes | None) -> dict[str, Any] | None:
        if not self.settings.keep or record is None:
            return None
        leaves = values.parse(record).items()
        return {name: value for name, (_, value) in leaves if any(covers(kept, name) for kept in self.settings.keep)}
