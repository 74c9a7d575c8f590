"""The score against the threshold over time, in bounded memory."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from detectors.arrays import Floats
from stream.pipeline.result import Scored

MOST_BUCKETS = 480
MOST_PIECES = 16  # or up to twice as many, of one stretch, which is itself a small part of history

Peak = tuple[float, float, float]  # time, score, threshold


@dataclass
class Timeline:
    """For each bucket of event time, the row that came nearest to its threshold or went farthest over it."""

    widest: float = math.inf  # seconds; once buckets are so wide, the oldest make room
    width: float = 1.0
    buckets: dict[float, Peak] = field(default_factory=dict)

    @property
    def points(self) -> Floats:
        """Any thread may read them."""
        return np.array(sorted(self.buckets.copy().values())).reshape(-1, 3)

    def add(self, scored: Scored) -> None:
        times, scores = scored.times, scored.scores
        if not math.isfinite(scored.threshold) or math.isnan(scores.max()):
            return
        first, last = int(times[0] // self.width), int(times[-1] // self.width)
        edges = range(first + 1, last + 1, max((last - first) // MOST_PIECES, 1))
        cuts = {int(times.searchsorted(edge * self.width)) for edge in edges}
        for start, stop in pairwise(sorted({0, *cuts, len(times)})):
            row = start + scores[start:stop].argmax()
            self._hold(self.buckets, (float(times[row]), float(scores[row]), scored.threshold))
        while len(self.buckets) > MOST_BUCKETS:
            self._make_room()

    def _hold(self, buckets: dict[float, Peak], peak: Peak) -> None:
        held = buckets.setdefault(peak[0] // self.width, peak)
        if peak[1] - peak[2] > held[1] - held[2]:
            buckets[peak[0] // self.width] = peak

    def _make_room(self) -> None:
        if self.width >= self.widest:
            del self.buckets[next(iter(self.buckets))]
            return
        self.width *= 2
        wider: dict[float, Peak] = {}
        for peak in self.buckets.values():
            self._hold(wider, peak)
        self.buckets = wider
