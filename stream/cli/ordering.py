"""Notices a file that is sorted by key and then by time, which a stream cannot make sense of."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from operator import ne

import numpy as np

from detectors.arrays import Floats
from stream.errors import Failure
from stream.formats.series import shown
from stream.formats.times import iso

LEAST_SETBACK = 900.0  # seconds; producers that ship batches go back by less
MOST_KEYS = 100_000


@dataclass
class KeyOrder:
    """Follows the runs of one key each. Once a key returns after another's run, the file is not sorted by key."""

    ended: set[str] = field(default_factory=set)
    key: str | None = None
    earliest: float = np.inf
    latest: float = -np.inf
    setbacks: int = 0  # runs that began in the first half of the time so far
    example: str = ""
    mixed: bool = False

    def add(self, keys: Sequence[str] | None, times: Floats) -> None:
        if self.mixed or not keys:
            return
        starts = [0, *compress(range(1, len(keys)), map(ne, keys[1:], keys))]
        for start, stop in zip(starts, [*starts[1:], len(keys)], strict=True):
            run = times[start:stop][~np.isnan(times[start:stop])]
            if keys[start] != self.key:
                self._begin(keys[start], run)
            if self.mixed:
                return
            self.earliest, self.latest = run.min(initial=self.earliest), run.max(initial=self.latest)

    def check(self, name: str) -> None:
        """At the end of the file. One late key among many is only late."""
        if not self.mixed and self.setbacks and 4 * self.setbacks >= len(self.ended):
            raise Failure(
                f"{name} is sorted by key and not by time: {self.example}. Its alerts would be wrong. Sort it by time."
            )

    def _begin(self, key: str, run: Floats) -> None:
        self.mixed = key in self.ended
        if self.key is not None and len(self.ended) < MOST_KEYS:
            self.ended.add(self.key)
        if len(run) and self.latest - run[0] > max(LEAST_SETBACK, (self.latest - self.earliest) / 2):
            self.setbacks += 1
            self.example = self.example or f"after {iso(self.latest)}, {shown(key)} begins at {iso(run[0])}"
        self.key = key
