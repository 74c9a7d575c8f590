"""What a `Watcher` makes of a frame."""

from dataclasses import dataclass

import numpy as np

from detectors.arrays import Flags, Floats
from stream.alerts.message import Alert, Flagged
from stream.formats.series import shown
from stream.pipeline.result import Aggregated, BatchResult, Scored


@dataclass(frozen=True)
class ScoredWindow:
    key: str | None
    end: float  # seconds since the epoch
    count: int  # of events
    values: dict[str, float]  # the aggregates
    score: float  # NaN in warm-up
    anomalous: bool


@dataclass(frozen=True)
class Result:
    scores: Floats  # one for each row; NaN in warm-up, if it was filtered out or unreadable, and if windows are scored
    anomalous: Flags  # one for each row
    alerts: list[Alert]
    flagged: list[Flagged]  # every anomalous row or window, explained, if `process` was asked to
    windows: list[ScoredWindow]  # that these rows closed
    rejected: dict[int, str]  # why, by the position in the frame of each row that could not be read


def result_of(batch: BatchResult, first_offset: int, rows: int) -> Result:
    scores, anomalous, windows = np.full(rows, np.nan), np.zeros(rows, np.bool_), list[ScoredWindow]()
    for scored in batch.scored:
        if scored.windows:
            windows += _windows(scored, scored.windows)
        else:
            positions = scored.offsets - first_offset
            np.fmax.at(scores, positions, scored.scores)  # a record of several readings gets the highest
            anomalous[positions[scored.scores > scored.threshold]] = True
    rejected = {reject.offset - first_offset: str(reject.reason) for reject in batch.rejects}
    return Result(scores, anomalous, batch.alerts, batch.flagged, windows, rejected)


def _windows(scored: Scored, held: Aggregated) -> list[ScoredWindow]:
    keys = map(shown, scored.keys or [None] * len(scored))
    columns = scored.times.tolist(), held.counts.tolist(), held.values.tolist(), scored.scores.tolist()
    return [
        ScoredWindow(key, end, count, dict(zip(held.names, values, strict=True)), score, bool(score > scored.threshold))
        for key, end, count, values, score in zip(keys, *columns, strict=True)
    ]
