"""Gives keys and categories small numbers, so that their state can live in arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from detectors.arrays import Ints, widened
from stream.events.records import Category


@dataclass
class Names:
    """Slot 0 always stands for None."""

    names: list[Category] = field(default_factory=lambda: [None])  # by slot; None where it is free
    free: list[int] = field(default_factory=list)
    last_seen: Ints = field(default_factory=lambda: np.zeros(1, np.int64))

    def __post_init__(self) -> None:
        self._slots = {name: slot for slot, name in enumerate(self.names)} | {None: 0}

    def __len__(self) -> int:
        return len(self._slots) - 1

    def slots(self, names: Sequence[Category], positions: Ints) -> Ints:
        """Of the names of the events at these positions in the stream."""
        slots = np.fromiter(map(self._slots.get, names, repeat(-1)), np.int64, len(names))
        for row in np.flatnonzero(slots < 0).tolist():
            slots[row] = self._slots.get(names[row]) or self._add(names[row])
        if len(self.names) > len(self.last_seen):
            self.last_seen = widened(self.last_seen, 2 * len(self.names))
        np.maximum.at(self.last_seen, slots, positions)
        return slots

    def evict(self, limit: int) -> Ints:
        """Past the limit, free the longest idle tenth too, so that it need not happen again at once."""
        if len(self) <= limit:
            return np.zeros(0, np.int64)
        used = np.setdiff1d(np.arange(1, len(self.names)), self.free, assume_unique=True)
        idle: Ints = used[np.argsort(self.last_seen[used], kind="stable")[: len(self) - limit * 9 // 10]]
        for slot in idle.tolist():
            del self._slots[self.names[slot]]
            self.names[slot] = None
            self.free.append(slot)
        return idle

    def _add(self, name: Category) -> int:
        if not self.free:
            self.free.append(len(self.names))
            self.names.append(None)
        slot = self._slots[name] = self.free.pop()
        self.names[slot] = name
        return slot
