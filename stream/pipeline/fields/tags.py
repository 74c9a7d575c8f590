"""Finds the categories that tell a key's rows at one time apart, as `sensor` does in `{device, sensor, value}`."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from detectors.arrays import Floats, Ints
from stream.formats.table import Table
from stream.pipeline.windows.distinct import hashed

MOST_CANDIDATES, MOST_TAGS = 8, 3
REPEATS = 0.02  # of the rows, that may share their key, time and tags
LEAST_ROUNDS = 2.5  # rows for each series
LEAST_PRESENCE = 0.6  # of its key's times, at which the average series has a row


@dataclass
class TagFinder:
    """Holds hashes of the rows since the last review."""

    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    times: Floats = field(default_factory=lambda: np.zeros(0))
    categories: dict[str, Ints] = field(default_factory=dict)  # a younger one has only the last rows

    def add(self, table: Table, candidates: list[str]) -> None:
        if table.times is None or not candidates:
            return
        table = table.where(~np.isnan(table.times) if table.silent is None else ~(np.isnan(table.times) | table.silent))
        self.keys = np.r_[self.keys, hashed(table.keys or [""] * len(table))]
        self.times = np.r_[self.times, np.asarray(table.times)]
        for name in candidates[:MOST_CANDIDATES]:
            self.categories[name] = np.r_[self.categories.get(name, self.keys[:0]), hashed(table.values(name))]

    def tags(self) -> tuple[str, ...]:
        """The fewest that do, if any do. The rows are then forgotten."""
        rows = max(map(len, self.categories.values()), default=0)
        categories = {name: codes for name, codes in self.categories.items() if len(codes) == rows}
        keys, times = self.keys[len(self.keys) - rows :], self.times[len(self.times) - rows :].view(np.int64)
        vars(self).update(vars(TagFinder()))
        if not rows or _count(keys, times) > 0.6 * rows:
            return ()
        for names in (names for size in range(MOST_TAGS) for names in combinations(categories, size + 1)):
            tags = [categories[name] for name in names]
            unique = _count(keys, times, *tags) >= (1 - REPEATS) * rows
            series = _count_by_key(keys, *tags)
            possible = (_count_by_key(keys, times) * series).sum()
            if unique and rows >= max(LEAST_ROUNDS * series.sum(), LEAST_PRESENCE * possible):
                return names
        return ()


def _count(*columns: Ints) -> int:
    return int(_count_by_key(*columns).sum())


def _count_by_key(keys: Ints, *columns: Ints) -> Ints:
    """The distinct combinations of these columns within each key."""
    distinct = np.unique(np.column_stack((keys, *columns)), axis=0)
    return np.unique(distinct[:, 0], return_counts=True)[1]
