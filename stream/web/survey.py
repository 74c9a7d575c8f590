"""What a report says of a whole replay. It takes the same memory for any number of rows."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, Ints, widened
from stream.pipeline.result import BatchResult, Detail

SAMPLE = 2000  # rows of each kind
BINS_PER_UNIT, BINS = 8, 2048  # of scores; the last takes all that are higher


@dataclass
class Sample:
    """Each row draws a ticket and the lowest tickets stay, so all rows have the same chance."""

    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    tickets: Floats = field(default_factory=lambda: np.zeros(0))  # ascending
    values: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # (row, field)

    def offer(self, detail: Detail, rows: Ints, columns: list[int], width: int) -> None:
        tickets = self.rng.random(len(rows))
        lucky = tickets < (self.tickets[-1] if len(self.tickets) == SAMPLE else 1)
        self.values = widened(self.values, width, axis=1, fill=np.nan)
        if not len(rows := rows[lucky]):
            return
        values = np.full((len(rows), width), np.nan)
        values[:, columns] = detail.judged.readings["value"][rows]  # for a category its rarity; codes have no order
        tickets = np.concatenate((self.tickets, tickets[lucky]))
        kept = np.argsort(tickets, kind="stable")[:SAMPLE]
        self.tickets, self.values = tickets[kept], np.concatenate((self.values, values))[kept]


class Spread(NamedTuple):
    low: float  # the 5th percentile
    median: float
    high: float  # the 95th


@dataclass
class Survey:
    columns: dict[str, int] = field(default_factory=dict)  # partitions may order their fields differently
    categories: set[str] = field(default_factory=set)
    samples: tuple[Sample, Sample] = field(default_factory=lambda: (Sample(), Sample()))  # normal, flagged
    counts: Ints = field(default_factory=lambda: np.zeros((2, BINS), np.int64))  # likewise, by score
    blame: Counter[str] = field(default_factory=Counter)  # in hundredths of an incident

    def add(self, outcome: BatchResult) -> None:
        for scored in outcome.scored:
            if not (detail := scored.detail):
                continue
            names = detail.names[: detail.rows.values.shape[1]]
            columns = [self.columns.setdefault(name, len(self.columns)) for name in names]
            self.categories.update(names[j] for j in detail.judged.usual_codes)
            kinds = scored.scores <= scored.threshold, scored.scores > scored.threshold
            for sample, counts, rows in zip(self.samples, self.counts, map(np.flatnonzero, kinds), strict=True):
                sample.offer(detail, rows, columns, len(self.columns))
                bins = (scored.scores[rows] * BINS_PER_UNIT).clip(0, BINS - 1).astype(np.int64)
                counts += np.bincount(bins, minlength=BINS)
        for alert in outcome.alerts:
            if alert.kind == "outlier" and not alert.storm and alert.opens:
                self.blame.update({blamed.name: round(100 * blamed.share) for blamed in alert.fields})

    @property
    def importance(self) -> dict[str, float]:
        """Each field's share of the blame for all incidents, the largest first."""
        return {name: blame / self.blame.total() for name, blame in (+self.blame).most_common()}

    @property
    def spreads(self) -> dict[str, list[Spread | None]]:
        """Of each number, in normal and in flagged rows. The fields most to blame come first."""
        numbers = [name for name in self.columns if name not in self.categories]
        return {
            name: [_spread(sample.values[:, self.columns[name]]) for sample in self.samples]
            for name in sorted(numbers, key=lambda name: -self.blame[name])
        }

    def projection(self) -> tuple[Floats, Floats, Floats] | None:
        """The normal and the flagged sample on two principal components, and those two's shares of the variance."""
        normal, flagged = (sample.values for sample in self.samples)
        values = np.concatenate((normal, flagged))
        known = values[:, ~np.isnan(normal).all(axis=0)]
        if min(len(normal), known.shape[1]) < 2:
            return None
        centred = known - np.nanmedian(known[: len(normal)], axis=0)
        spreads = np.nanmean(abs(centred[: len(normal)]), axis=0)
        # Far values are drawn in, or one absurd row would squeeze all the others into a dot.
        scaled = np.nan_to_num(np.arcsinh(centred / np.where(spreads > 0, spreads, 1) / 3))
        left, sizes, _ = np.linalg.svd(scaled - scaled.mean(axis=0), full_matrices=False)
        if not sizes[0]:
            return None
        points = left[:, :2] * sizes[:2]
        return points[: len(normal)], points[len(normal) :], sizes[:2] ** 2 / np.sum(sizes**2)


def _spread(values: Floats) -> Spread | None:
    known = values[~np.isnan(values)]
    return Spread(*np.percentile(known, (5, 50, 95)).tolist()) if len(known) else None
