"""Puts rows before the model, and its verdicts into the user's terms."""

import math
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from detectors.arrays import Floats
from detectors.incidents import Turn
from detectors.model import Model
from detectors.scoring.explanations import Blame
from detectors.verdicts import Explanation, Verdicts
from stream.alerts import storms, wording
from stream.alerts.message import Blamed, Reason, Vote, Window
from stream.alerts.tracker import AlertTracker, Finding, Moment
from stream.config.rules import parse_rule
from stream.config.settings import Settings
from stream.formats.series import shown as shown
from stream.formats.times import iso
from stream.pipeline.batch import Batch, key_labels
from stream.pipeline.interner import Interner
from stream.pipeline.result import BatchResult, Detail, Scored
from stream.pipeline.schema import covers

ENDINGS: dict[int, Reason] = {Turn.RECOVERED: "recovered", Turn.NEW_NORMAL: "new_normal", Turn.EXPIRED: "expired"}


@dataclass
class AlertBuilder:
    """Serves one batch of records, and adds what it finds to their result."""

    model: Model
    ledger: AlertTracker
    keys: Interner
    settings: Settings
    flag: bool
    result: BatchResult = field(default_factory=BatchResult)

    def judge(self, batch: Batch) -> None:
        self._follow_fields(batch)
        retrains = self.model.retrains
        for verdicts in self.model.judge(batch.rows):
            self._report(batch, verdicts)
        self.result.retrains += self.model.retrains - retrains

    def _follow_fields(self, batch: Batch) -> None:
        for j in range(self.model.n_fields, len(batch.names)):
            self.model.add_field(category=j in batch.categories)
        self.model.rules = {}
        for wanted, rule in sorted(map(parse_rule, self.settings.rules), key=lambda pair: len(pair[0])):
            ruled = [j for j, name in enumerate(batch.names) if covers(wanted, name) and j not in batch.categories]
            self.model.rules |= dict.fromkeys(ruled, rule)  # a member's own rule overrides its object's
            if not ruled and self.model.retrains:
                self.result.warnings.append(f"The rule for {wanted!r} does nothing: no such number is scored.")

    def _report(self, batch: Batch, verdicts: Verdicts) -> None:
        part, alerts = slice(verdicts.start, verdicts.start + len(verdicts.scores)), self.result.alerts
        scored, seen = batch.about.part(part, verdicts.scores, verdicts.threshold), batch.rows[part]
        scored.detail = Detail(batch.names, seen, verdicts)
        self.result.scored.append(scored)
        rows = verdicts.turns["row"][verdicts.turns["turn"] <= Turn.WORSENED]
        anomalous = np.flatnonzero(verdicts.scores > verdicts.threshold) if self.flag else rows[:0]
        rows = np.union1d(rows, anomalous) if len(anomalous) else rows
        explained = zip(rows.tolist(), verdicts.explain(rows), strict=True)
        findings = {row: self._finding(batch, verdicts, verdicts.start + row, why) for row, why in explained}

        for row, slot, turn in verdicts.turns.tolist():
            self._tell_storm(scored, seen.elapsed, row)
            if turn in ENDINGS:
                alerts += self.ledger.resolve(slot, _moment(scored, row), ENDINGS[turn])
            else:
                span = storms.span(float(verdicts.gaps[row]), self.settings.budget) if slot else -1.0
                alerts.append(
                    self.ledger.fire(slot, _moment(scored, row), findings[row], seen.elapsed[row].item(), span)
                )
        self._tell_storm(scored, seen.elapsed, len(scored) - 1)
        self.result.flagged += [self.ledger.flag(_moment(scored, row), findings[row]) for row in anomalous.tolist()]
        if verdicts.drifted:
            alerts.append(self.ledger.drift(_moment(scored, len(scored) - 1)))

    def _tell_storm(self, scored: Scored, elapsed: Floats, last: int) -> None:
        """If one falls due by the row `last`, at the row that makes it so."""
        if elapsed[last] > self.ledger.storm_due:
            at = _moment(scored, int(elapsed.searchsorted(self.ledger.storm_due, side="right")))
            self.result.alerts += self.ledger.storm(at.offset, at.time)

    def _finding(self, batch: Batch, verdicts: Verdicts, row: int, why: Explanation) -> Finding:
        key = self.keys.names[batch.rows.slots[row]]
        labels = key_labels(key, self.settings)
        tags = batch.tags(row, besides=labels) or None
        fields = tuple(replace(_blamed(blame, batch, row), labels=tags) for blame in why.blames)
        votes = tuple(Vote(name, round(score, 2), score > verdicts.threshold) for name, score in why.votes.items())
        window = None
        if windows := batch.about.windows:
            end = float(batch.about.times[row])
            window = Window(
                iso(end - windows.length), iso(end), int(windows.counts[row]), *windows.offsets[row].tolist()
            )
        return Finding(shown(key), fields, votes, window, batch.kept(row, self.settings), labels | (tags or {}) or None)


def _moment(scored: Scored, row: int) -> Moment:
    index = 0 if scored.indexes is None else int(scored.indexes[row])
    return Moment(
        int(scored.offsets[row]), float(scored.times[row]), float(scored.scores[row]), scored.threshold, index
    )


def _blamed(blame: Blame, batch: Batch, row: int) -> Blamed:
    name, share = batch.field_name(row, blame.field), round(blame.share, 2)
    value = batch.rows.values[row, blame.field].item()
    if blame.pattern == "rare":
        names = batch.categories[blame.field].names
        return Blamed(name, names[int(value)], names[int(blame.expected)], None, None, share, "rare")
    margin = 0 if blame.pattern == "limit" else blame.high - blame.low
    expected, low, high = (wording.rounded(x, margin) if math.isfinite(x) else None for x in blame[2:5])
    return Blamed(name, value, expected, low, high, share, blame.pattern)
