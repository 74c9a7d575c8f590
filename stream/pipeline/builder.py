"""Puts rows before the model, and its findings into the user's terms."""

import dataclasses
import math
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from msgspec.structs import replace

from detectors.arrays import Floats
from detectors.baseline.state import Kind
from detectors.explain.blame import Blame
from detectors.incidents.outliers import Transition
from detectors.model import Model
from detectors.options import Rule
from detectors.scored import Explanation, ScoredBatch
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

ENDINGS: dict[int, Reason] = {
    Transition.RECOVERED: "recovered",
    Transition.NEW_NORMAL: "new_normal",
    Transition.EXPIRED: "expired",
}
KINDS = {"gauge": Kind.GAUGE, "counter": Kind.COUNTER}


@dataclass
class AlertBuilder:
    """Serves one batch of records, and adds what it finds to their result."""

    model: Model
    tracker: AlertTracker
    keys: Interner
    settings: Settings
    flag: bool
    result: BatchResult = field(default_factory=BatchResult)

    def judge(self, batch: Batch) -> None:
        self._configure(batch)
        rows, retrains = batch.rows, self.model.retrains
        if (span := self.settings.span) and rows.counts is not None:
            signs = np.where(np.array(batch.functions) == "share", -1, 1)
            rows = dataclasses.replace(rows, counts=rows.counts * signs, overlap=span.length * (span.panes > 1))
        for judged in self.model.judge(rows):
            self._report(batch, judged)
        self.result.retrains += self.model.retrains - retrains

    def _configure(self, batch: Batch) -> None:
        """Tell the model of new fields, and of the rules and roles that name its numbers."""
        for j in range(self.model.n_fields, len(batch.names)):
            self.model.add_field(category=j in batch.categories)

        def places(name: str) -> list[tuple[int, int]]:
            numbers = product(range(batch.n_groups), set(range(len(batch.names))) - set(batch.categories))
            return [place for place in numbers if batch.means(name, *place)]

        rules: dict[tuple[int, int], Rule] = {}
        kinds: dict[tuple[int, int], Kind] = {}
        for name, rule in sorted(map(parse_rule, self.settings.rules), key=lambda pair: len(pair[0])):
            rules |= dict.fromkeys(ruled := places(name), rule)  # a member's own rule overrides its object's
            if not ruled and self.model.retrains:
                self.result.warnings.append(f"The rule for {name!r} does nothing: no such number is scored.")
        for j, function in enumerate(batch.functions):
            kinds |= {(group, j): Kind.ESTIMATE for group in range(batch.n_groups) if function[1:].isdigit()}
        for name, role in self.settings.roles:
            kinds |= dict.fromkeys(places(name), KINDS[role]) if role in KINDS else {}
        self.model.configure(batch.n_groups, rules, kinds)

    def _report(self, batch: Batch, judged: ScoredBatch) -> None:
        part, alerts = slice(judged.start, judged.start + len(judged.scores)), self.result.alerts
        scored, seen = batch.about.part(part, judged.scores, judged.threshold), batch.rows[part]
        scored.detail, transitions = Detail(batch.names, seen, judged), judged.transitions
        self.result.scored.append(scored)
        rows = transitions["row"][(transitions["kind"] <= Transition.WORSENED) & (transitions["limit"] < 0)]
        anomalous = np.flatnonzero(judged.scores > judged.threshold) if self.flag else rows[:0]
        rows = np.union1d(rows, anomalous) if len(anomalous) else rows
        explained = dict(zip(rows.tolist(), judged.explain(rows), strict=True))

        for row, slot, kind, incident, limit in transitions.tolist():
            self._tell_storm(scored, seen.elapsed, row)
            if kind in ENDINGS:
                alerts += self.tracker.resolve(incident, _moment(scored, row), ENDINGS[kind])
                continue
            why = explained[row] if limit < 0 else judged.breached(row, limit)
            span = storms.span(float(judged.gaps[row]), self.settings.budget) if slot and limit < 0 else None
            finding = self._finding(batch, judged, row, why)
            alerts.append(self.tracker.fire(incident, _moment(scored, row), finding, seen.elapsed[row].item(), span))
        self._tell_storm(scored, seen.elapsed, len(scored) - 1)
        for row in anomalous.tolist():
            why = judged.breached(row) if judged.breaches[row].any() else explained[row]
            self.result.flagged.append(self.tracker.flag(_moment(scored, row), self._finding(batch, judged, row, why)))
        if judged.drifted:
            alerts.append(self.tracker.drift(_moment(scored, len(scored) - 1)))

    def _tell_storm(self, scored: Scored, elapsed: Floats, last: int) -> None:
        """If one falls due by the row `last`, at the row that makes it so."""
        if elapsed[last] > self.tracker.storm_due:
            at = _moment(scored, int(elapsed.searchsorted(self.tracker.storm_due, side="right")))
            self.result.alerts += self.tracker.storm(at.offset, at.time)

    def _finding(self, batch: Batch, judged: ScoredBatch, row: int, why: Explanation) -> Finding:
        row += judged.start
        key = self.keys.names[batch.rows.slots[row]]
        labels = key_labels(key, self.settings)
        tags = batch.tags(row, besides=labels) or None
        fields = tuple(replace(_blamed(blame, batch, row), labels=tags) for blame in why.blames)
        votes = tuple(Vote(name, round(score, 2), score > judged.threshold) for name, score in why.votes.items())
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
    value = batch.rows.values[row, blame.field].item() if math.isnan(blame.value) else blame.value
    if blame.pattern == "rare":
        names = batch.categories[blame.field].names
        return Blamed(name, names[int(value)], names[int(blame.expected)], None, None, share, "rare")
    margin = 0 if blame.pattern == "limit" else blame.high - blame.low
    expected, low, high = (wording.rounded(x, margin) if math.isfinite(x) else None for x in blame[3:6])
    return Blamed(name, value, expected, low, high, share, blame.pattern)
