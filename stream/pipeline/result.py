"""What a batch of records came to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.rows import Rows
from detectors.scored import ScoredBatch
from stream.alerts.message import Alert, Flagged
from stream.formats.records import Category, Reject


@dataclass
class Aggregated:
    """What some windows held."""

    length: float  # seconds
    counts: Ints
    offsets: Ints  # (row, 2): of the key's first and last record
    names: list[str]
    values: Floats  # (row, name)

    def __getitem__(self, part: slice) -> "Aggregated":
        return Aggregated(self.length, self.counts[part], self.offsets[part], self.names, self.values[part])


class Detail(NamedTuple):
    """What the model saw and expected, for those who show or evaluate its work."""

    names: list[str]  # of the fields
    rows: Rows
    judged: ScoredBatch


@dataclass
class Scored:
    """Consecutive events or windows that were held against one threshold."""

    offsets: Ints  # for a window, of the record that closed it
    times: Floats  # for a window, its end
    keys: Sequence[Category] | None
    windows: Aggregated | None = None
    scores: Floats = field(default_factory=lambda: np.zeros(0))  # NaN while warming up
    threshold: float = np.inf
    detail: Detail | None = None  # for rows that reached the model
    indexes: Ints | None = None  # of each event in its record, if a record may hold several
    series: Sequence[Category] | None = None  # if a key has several

    def __len__(self) -> int:
        return len(self.offsets)

    def part(self, part: slice, scores: Floats | None = None, threshold: float = np.inf) -> "Scored":
        """Some of these rows, with their scores if they have any."""
        offsets, keys, windows = self.offsets[part], self.keys and self.keys[part], self.windows and self.windows[part]
        scores = np.full(len(offsets), np.nan) if scores is None else scores
        indexes, series = None if self.indexes is None else self.indexes[part], self.series and self.series[part]
        return Scored(offsets, self.times[part], keys, windows, scores, threshold, None, indexes, series)


@dataclass
class BatchResult:
    alerts: list[Alert] = field(default_factory=list)
    flagged: list[Flagged] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    scored: list[Scored] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the log
    warnings: list[str] = field(default_factory=list)
    times: list[tuple[Ints, Floats]] = field(default_factory=list)  # the events' offsets and their own times
    keys: list[list[str] | None] = field(default_factory=list)  # of the same events
    events: int = 0
    tombstones: int = 0
    filtered: int = 0  # events that did not meet `where`, and readings and changes that are not watched
    late: int = 0  # events whose window had closed
    strays: int = 0  # events whose time was far from that of the rest
    windows: int = 0  # closed, one for each key
    retrains: int = 0
    evicted: int = 0

    @classmethod
    def joined(cls, parts: Iterable["BatchResult"]) -> "BatchResult":
        whole = cls()
        for part in parts:
            for name, value in vars(part).items():
                setattr(whole, name, getattr(whole, name) + value)
        return whole

    def take(self, last_offset: float = np.inf) -> "BatchResult":
        """Move everything into a new result, except alerts past this offset: silences are found ahead of outliers."""
        taken, alerts = BatchResult(**vars(self)), sorted(self.alerts, key=attrgetter("source.offset"))
        vars(self).update(vars(BatchResult()))
        taken.alerts = [alert for alert in alerts if alert.source.offset <= last_offset]
        self.alerts = alerts[len(taken.alerts) :]
        return taken
