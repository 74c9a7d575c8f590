"""The events or windows with the highest scores."""

from dataclasses import dataclass, field

import numpy as np

from stream.pipeline.builder import shown
from stream.pipeline.result import Detail, Scored


@dataclass
class Oddest:
    """The number that lay farthest outside its usual range, which is not always the one most to blame."""

    name: str
    value: float
    low: float
    high: float


@dataclass
class Entry:
    score: float
    flagged: bool
    partition: int
    offset: int
    time: float
    key: str | None
    oddest: Oddest | None


@dataclass
class Top:
    size: int
    entries: list[Entry] = field(default_factory=list)  # the highest first, and of equals the earliest

    def add(self, partition: int, scored: Scored) -> None:
        if not (self.size and scored.detail):
            return
        rows = np.flatnonzero(scored.scores > (self.entries[-1].score if len(self.entries) == self.size else 0))
        if len(rows):
            rows = rows[np.argsort(-scored.scores[rows], kind="stable")[: self.size]]
            self.entries += [_entry(partition, scored, scored.detail, row) for row in rows.tolist()]
            self.entries = sorted(self.entries, key=lambda entry: -entry.score)[: self.size]


def _entry(partition: int, scored: Scored, detail: Detail, row: int) -> Entry:
    score, key = float(scored.scores[row]), shown(scored.keys[row]) if scored.keys else None
    where = partition, int(scored.offsets[row]), float(scored.times[row])
    return Entry(score, score > scored.threshold, *where, key, _oddest(detail, row))


def _oddest(detail: Detail, row: int) -> Oddest | None:
    values, _, low, high = detail.judged.usual(np.array([row]))[:, 0]
    outside = np.nan_to_num(np.maximum(low - values, values - high) / (high - low + 1e-100))
    j = int(outside.argmax())
    return Oddest(detail.names[j], float(values[j]), float(low[j]), float(high[j])) if outside[j] > 0 else None
