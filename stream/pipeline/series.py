"""The series of a partition whose keys each have several."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Ints, lengthen
from stream.formats.series import KEY_END, Tags, split_series
from stream.pipeline.interner import Interner

MOST_GROUPS = 50_000  # further ones share group 0


@dataclass
class SeriesIndex:
    """Numbers each series (`Rows.sources`) and its group: its metric or, in plain events, its tags."""

    ids: Interner = field(default_factory=Interner)
    groups: Interner = field(default_factory=Interner)  # never evicted
    slot_of: Ints = field(default_factory=lambda: np.zeros(1, np.int64))  # by source: its key; 0 once it is freed
    group_of: Ints = field(default_factory=lambda: np.zeros(1, np.int64))  # by source: 1 + its group; 0 if it is free

    def __len__(self) -> int:
        return len(self.ids)

    def sources(self, series: list[str], slots: Ints, positions: Ints) -> Ints:
        """Of the rows at these positions in the stream, whose keys have these slots."""
        sources = self.ids.slots(series, positions)
        for array in (self.slot_of, self.group_of):
            lengthen(array, len(self.ids.names))
        self.slot_of[sources] = slots
        for source in dict.fromkeys(sources[self.group_of[sources] == 0].tolist()):
            self.group_of[source] = 1 + self._group(str(self.ids.names[source]))
        return sources

    def groups_of(self, sources: Ints) -> Ints:
        return self.group_of[sources] - 1

    def describe(self, source: int) -> tuple[str, Tags]:
        """The metric's name, which is empty for plain events, and the tags."""
        return split_series(str(self.ids.names[source]))

    def metric(self, group: int) -> str:
        return split_series(str(self.groups.names[group] or ""))[0]

    def evict(self, limit: int, freed_slots: Ints) -> Ints:
        """Free the series of these keys and, past the limit, the longest idle ones. Returns their sources."""
        orphans = np.flatnonzero(np.isin(self.slot_of, freed_slots) & (self.group_of > 0))
        self.ids.release(orphans)
        freed = np.concatenate((orphans, self.ids.evict(limit)))
        self.slot_of[freed] = self.group_of[freed] = 0
        return freed

    def _group(self, series: str) -> int:
        name = split_series(series)[0] or series.rpartition(KEY_END)[2]
        if len(self.groups) >= MOST_GROUPS and name not in self.groups:
            return 0
        return int(self.groups.slots([name], np.zeros(1, np.int64))[0])
