"""What another budget would have paged for, estimated from the same scores."""

import numpy as np

from detectors.arrays import Array
from detectors.incidents import Incidents, Turn
from detectors.stages import Stages
from detectors.threshold import Threshold

BUDGETS = ("1/month", "1/week", "1/day", "5/day", "1/hour")


def alerting_rows(rows: Array, threshold: Threshold) -> list[int]:
    """Of `track.ROW`s. An estimate: the threshold also decides what is learned, and so the scores that follow."""
    stages, incidents, alerted = Stages(), Incidents(), []
    incidents.widen(int(rows["slot"].max(initial=0)) + 1)
    while len(stage := rows[stages.position : stages.position + stages.remaining]):
        elapsed, gaps, scores = (stage[name].astype(np.float64) for name in ("elapsed", "gap", "score"))
        slots, haste = stage["slot"].astype(np.int64), 5 * threshold.rate * stages.gap
        followed = incidents.follow(elapsed, slots, gaps, scores, threshold.level, haste, hold=True)
        alerted += (stages.position + followed.turns["row"][followed.turns["turn"] <= Turn.WORSENED]).tolist()
        if not np.isnan(scores).any():
            threshold.learn(scores, followed.peaks, followed.lessons)
        if stages.advance(elapsed):
            threshold.adapt(stages.gap, drifting=False)
    return alerted
