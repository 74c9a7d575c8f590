"""One key's rows around an incident."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.incidents.outliers import Transition
from stream.formats.series import split_series
from stream.pipeline.batch import column_name
from stream.pipeline.result import Detail, Scored

BEFORE, DURING, AFTER = 60, 240, 30  # rows; the longer an incident, the more thinly those during it are spread
TIME, SCORE, THRESHOLD, FIELDS = range(4)  # columns; each field then has its value, expected value, low and high


@dataclass
class Trace:
    source: int
    incident: int
    names: list[str]
    points: Floats = field(init=False)  # (row, column); replaced and never changed, so that any thread may read it
    onset: int = 0  # points up to the alert, which are never thinned
    stride: int = 1
    followed: int = 0  # rows since the alert
    remaining: float = np.inf  # rows still to follow

    def __post_init__(self) -> None:
        self.points = np.zeros((0, FIELDS + 4 * len(self.names)))

    def look_back(self, stretches: Iterable[tuple[Scored, int]]) -> None:
        """From the latest stretch to the earliest, each up to the row given with it."""
        parts, wanted = [self.points], BEFORE
        for scored, stop in stretches:
            if scored.detail and len(
                rows := np.flatnonzero(scored.detail.rows.baseline_slots[:stop] == self.source)[-wanted:]
            ):
                parts.append(self._points(scored, scored.detail, rows))
                if not (wanted := wanted - len(rows)):
                    break
        self.points = np.concatenate(parts[::-1])
        self.onset = len(self.points)

    def follow(self, scored: Scored, start: int = 0) -> None:
        """Take the key's rows from `start` on, until a little after its incident ends."""
        if not (scored.detail and self.remaining):
            return
        rows = start + np.flatnonzero(scored.detail.rows.baseline_slots[start:] == self.source)
        if self.remaining == np.inf:
            for row, _, kind, incident, _ in scored.detail.judged.transitions.tolist():
                if incident == self.incident and row >= start and kind > Transition.WORSENED:
                    self.remaining = int(rows.searchsorted(row)) + (kind != Transition.EXPIRED) * AFTER * self.stride
                    break
        rows = rows[: int(min(self.remaining, len(rows)))]
        points, before = self.points, self.followed
        self.followed, self.remaining = before + len(rows), self.remaining - len(rows)
        while self.followed > DURING * self.stride:
            points, self.stride = np.concatenate((points[: self.onset], points[self.onset :: 2])), 2 * self.stride
        if len(rows := rows[-before % self.stride :: self.stride]):
            points = np.concatenate((points, self._points(scored, scored.detail, rows)))
        self.points = points

    def stop(self) -> None:
        """For when the slot may go to another key."""
        self.remaining = 0

    def _points(self, scored: Scored, detail: Detail, rows: Ints) -> Floats:
        points = np.full((len(rows), self.points.shape[1]), np.nan)
        points[:, TIME], points[:, SCORE], points[:, THRESHOLD] = (
            scored.times[rows],
            scored.scores[rows],
            scored.threshold,
        )
        cells = detail.judged.usual(rows)
        cells[1:, np.isnan(scored.scores[rows])] = np.nan  # nothing is expected during warm-up
        metric = split_series(str(scored.series[rows[0]]))[0] if scored.series else ""
        columns = [column_name(metric, name) for name in detail.names[: cells.shape[2]]]  # the list may have grown
        for i, name in enumerate(self.names):
            if name in columns:
                points[:, FIELDS + 4 * i : FIELDS + 4 * (i + 1)] = cells[:, :, columns.index(name)].T
        return points
