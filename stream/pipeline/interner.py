"""Gives keys and categories small numbers, so that their state can live in arrays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count, repeat

import numpy as np

from detectors.arrays import Ints, lengthen
from stream.formats.records import Category

ENTRY_BYTES = 160  # of a name beside its characters


@dataclass
class Interner:
    """Slot 0 always stands for None."""

    names: list[Category] = field(default_factory=lambda: [None])  # by slot; None where it is free
    free: list[int] = field(default_factory=list)
    last_seen: Ints = field(default_factory=lambda: np.zeros(1, np.int64))

    def __post_init__(self) -> None:
        self._slots = {name: slot for slot, name in enumerate(self.names)} | {None: 0}
        self.nbytes = _size(self._slots) - _size([None])

    def __len__(self) -> int:
        return len(self._slots) - 1

    def __contains__(self, name: Category) -> bool:
        return name in self._slots

    def slots(self, names: Sequence[Category], positions: Ints) -> Ints:
        """Of the names of the events at these positions in the stream."""
        slots = np.fromiter(map(self._slots.get, names, repeat(-1)), np.int64, len(names))
        if (unknown := slots < 0).any():
            new = list(compress(names, unknown.tolist()))
            self._add(list(dict.fromkeys(new)))
            slots[unknown] = np.fromiter(map(self._slots.get, new), np.int64, len(new))
            lengthen(self.last_seen, len(self.names))
        np.maximum.at(self.last_seen, slots, positions)
        return slots

    def evict(self, limit: int) -> Ints:
        """Past the limit, free the longest idle tenth too, so that it need not happen again at once."""
        if len(self) <= limit:
            return np.zeros(0, np.int64)
        used = np.setdiff1d(np.arange(1, len(self.names)), self.free, assume_unique=True)
        idle: Ints = used[np.argsort(self.last_seen[used], kind="stable")[: len(self) - limit * 9 // 10]]
        self.release(idle)
        return idle

    def release(self, slots: Ints) -> None:
        self.nbytes -= _size([self.names[slot] for slot in slots.tolist()])
        for slot in slots.tolist():
            del self._slots[self.names[slot]]
            self.names[slot] = None
            self.free.append(slot)

    def _add(self, new: list[Category]) -> None:
        """Slots are given out as if one at a time, so that batching changes none."""
        self.nbytes += _size(new)
        reused = [self.free.pop() for _ in range(min(len(new), len(self.free)))]
        for slot, name in zip(reused, new, strict=False):
            self.names[slot] = name
        self._slots.update(zip(new, chain(reused, count(len(self.names))), strict=False))
        self.names += new[len(reused) :]


def _size(names: Collection[Category]) -> int:
    return ENTRY_BYTES * len(names) + sum(map(len, map(str, names)))
