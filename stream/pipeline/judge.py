"""Puts rows before the model, and its verdicts into the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from detectors.arrays import Floats
from detectors.incidents import Turn
from detectors.model import Blame, Model, Rows, Verdicts
from stream.events import values
from stream.events.names import Names
from stream.events.records import Category
from stream.events.schema import covers
from stream.events.times import iso
from stream.pipeline import wording
from stream.pipeline.alert import Blamed, Reason, Window
from stream.pipeline.ledger import Finding, Ledger, Moment
from stream.pipeline.outcome import Outcome, Scored

LEAST_SHARE = 0.05  # of the blame, for a field to be listed
ENDINGS: dict[int, Reason] = {Turn.RECOVERED: "recovered", Turn.NEW_NORMAL: "new_normal", Turn.EXPIRED: "expired"}


@dataclass
class Batch:
    """Events or windows: as the model sees them, and as the user does."""

    rows: Rows
    about: Scored
    names: list[str]  # of the columns
    record: Callable[[int], bytes | None]  # from which a row's kept fields come
    categories: dict[int, Names] = field(default_factory=dict)  # by column


@dataclass
class Judge:
    """Serves one batch of records, and adds what it finds to their outcome."""

    model: Model
    ledger: Ledger
    keys: Names
    keep: tuple[str, ...]
    flag: bool
    outcome: Outcome = field(default_factory=Outcome)

    def judge(self, batch: Batch) -> None:
        for j in range(self.model.n_fields, len(batch.names)):
            self.model.add_field(category=j in batch.categories)
        retrains = self.model.retrains
        for verdicts in self.model.judge(batch.rows):
            self._report(batch, verdicts)
        self.outcome.retrains += self.model.retrains - retrains

    def _report(self, batch: Batch, verdicts: Verdicts) -> None:
        part = slice(verdicts.start, verdicts.start + len(verdicts.scores))
        scored = batch.about.part(part, verdicts.scores, verdicts.threshold)
        self.outcome.scored.append(scored)
        rows = verdicts.turns["row"][verdicts.turns["turn"] <= Turn.WORSENED]
        anomalous = np.flatnonzero(verdicts.scores > verdicts.threshold) if self.flag else rows[:0]
        rows = np.union1d(rows, anomalous) if len(anomalous) else rows
        explained = zip(rows.tolist(), self.model.explain(verdicts, rows), strict=True)
        findings = {row: self._finding(batch, verdicts.start + row, blames) for row, blames in explained}

        for row, slot, turn in verdicts.turns.tolist():
            if turn in ENDINGS:
                self.outcome.alerts.append(self.ledger.resolve(slot, _moment(scored, row), ENDINGS[turn]))
            else:
                self.outcome.alerts.append(self.ledger.fire(slot, _moment(scored, row), findings[row]))
        self.outcome.flagged += [self.ledger.flag(_moment(scored, row), findings[row]) for row in anomalous.tolist()]
        if verdicts.drifted:
            self.outcome.alerts.append(self.ledger.drift(_moment(scored, len(scored) - 1)))

    def _finding(self, batch: Batch, row: int, blames: list[Blame]) -> Finding:
        fields = tuple(filter(None, (_blamed(blame, batch, batch.rows.values[row]) for blame in blames)))
        window = None
        if windows := batch.about.windows:
            end = float(batch.about.times[row])
            window = Window(
                iso(end - windows.length), iso(end), int(windows.counts[row]), *windows.offsets[row].tolist()
            )
        key = shown(self.keys.names[batch.rows.slots[row]])
        return Finding(key, fields, window, self._kept(batch.record(row)) if self.keep else None)

    def _kept(self, record: bytes | None) -> dict[str, Any] | None:
        try:
            leaves = values.parse(record or b"").items()
        except values.Unreadable:  # the fault lies in an ignored field, which decoding skipped
            return None
        return {name: values.to_kept(value) for name, (_, value) in leaves if any(covers(k, name) for k in self.keep)}


def shown(key: Category) -> str | None:
    return str(key or "").replace(values.KEY_JOINT, "/") or None


def _moment(scored: Scored, row: int) -> Moment:
    return Moment(int(scored.offsets[row]), float(scored.times[row]), float(scored.scores[row]), scored.threshold)


def _blamed(blame: Blame, batch: Batch, row: Floats) -> Blamed | None:
    name, value, share = batch.names[blame.field], row[blame.field].item(), round(blame.share, 2)
    if share < LEAST_SHARE or np.isnan(value):
        return None
    if blame.field in batch.categories:
        names = batch.categories[blame.field].names
        return Blamed(name, names[int(value)], names[int(blame.expected)], None, None, share)
    expected, low, high = (wording.rounded(x, blame.high - blame.low) for x in (blame.expected, blame.low, blame.high))
    return Blamed(name, value, expected, low, high, share)
