"""Whether a series is a counter: it rises, and only falls by restarting. A counter is judged by its increase.

The evidence is a bounded count of rises, less a penalty for each fall. It is weighed at every value, so no decision is
final. A series that falls from the same top each time is a saw-tooth, and so a gauge.
"""

import numpy as np

from detectors.arrays import Record, inlined
from detectors.baseline.state import FIRST

FALL = 256  # rises that one fall cancels
MOST, LEAST = FALL * 3 // 2, -16 * FALL  # a counter survives one fall, and a gauge's history fades
ENOUGH = FIRST - 1
NEAR = 1 / 8  # as a share of the top: near zero, or near the last top


@inlined
def restarts(series: Record, value: float) -> bool:
    return bool(0 <= value < NEAR * series.last and abs(series.last - series.top) > NEAR * series.top)


@inlined
def weigh(cell: Record, step: float) -> None:
    cell.rising = min(max(cell.rising + (step > 0) - FALL * (step < 0), LEAST), MOST)


@inlined
def changes_kind(cell: Record, series: Record, value: float) -> bool:
    if not (cell.counter and restarts(series, value)):
        weigh(cell, value - series.last)
    return bool(cell.rising < 0 if cell.counter else cell.rising >= ENOUGH)


@inlined
def increase(series: Record, value: float, waited: float, gap: float) -> float:
    """For one usual gap, also after lost reports. NaN at a restart."""
    if 0 <= value < NEAR * series.last:
        return np.nan
    regular = waited <= 1.5 * gap
    return float((value - series.last) * (1.0 if regular else gap / waited))
