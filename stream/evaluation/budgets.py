"""What another budget would have paged for, estimated from the same scores."""

import numpy as np

from detectors.arrays import Array
from detectors.baseline.state import READING
from detectors.calibration.threshold import Threshold
from detectors.incidents.outliers import Incidents, Transition
from detectors.rows import Rows
from detectors.stages import Stages
from detectors.tuning import TUNING

BUDGETS = ("1/month", "1/week", "1/day", "5/day", "1/hour")


def alerting_rows(rows: Array, threshold: Threshold) -> list[int]:
    """Of `track.ROW`s. An estimate: the threshold also decides what is learned, and so the scores that follow."""
    stages, incidents, alerted = Stages(), Incidents(), []
    keys = int(rows["slot"].max(initial=0)) + 1
    incidents.make_room(keys, keys, 0)
    while len(stage := rows[stages.position : stages.position + stages.remaining]):
        elapsed, gaps, scores = (stage[name].astype(np.float64) for name in ("elapsed", "gap", "score"))
        fieldless, parts = np.zeros((len(stage), 0)), scores[:, None].astype(np.float32)
        given = Rows(elapsed, elapsed, stage["slot"].astype(np.int64), fieldless), gaps, scores, parts
        unread = fieldless.astype(np.bool_), np.zeros(fieldless.shape, READING)
        transitions, peaks = incidents.follow(*given, *unread, threshold.level, threshold.haste(stages.gap), TUNING)
        alerted += (stages.position + transitions["row"][transitions["kind"] <= Transition.WORSENED]).tolist()
        if not np.isnan(scores).any():
            threshold.learn(scores, peaks, TUNING)
        if stages.advance(elapsed):
            threshold.adapt(stages.gap, TUNING, drifting=False)
    return alerted
