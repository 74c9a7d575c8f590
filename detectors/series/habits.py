"""Three bursts, each within the long memory of the one before, are a habit of their key, such as a nightly job."""

import numpy as np

from detectors.arrays import Record, inlined
from detectors.series.cells import LONG_ROWS, LONG_SECONDS

BURST, BURST_ENDS = 5.0, 8  # the spreads that begin one, and the ordinary rows that end it
SIZE, HOLD = 1.5, 0.2  # a burst is the habit again up to so many times its size, and this part of the hold

HABIT = np.dtype([(name, "f4") for name in ("size", "burst", "last_burst", "earlier_burst", "age")], align=True)


@inlined
def covers(habit: Record, size: float, away: float) -> bool:
    return bool(size <= SIZE * habit.size and away < HOLD)


@inlined
def follow(habit: Record, size: float, spread: float, gap: float) -> None:
    if size > BURST * spread and size > habit.last_burst / 4:
        habit.burst, habit.age = max(habit.burst, size), 0
    elif habit.burst or habit.last_burst:
        habit.age += 1
        if habit.burst and habit.age >= BURST_ENDS:
            habit.size = min(habit.burst, habit.last_burst, habit.earlier_burst)
            habit.burst, habit.last_burst, habit.earlier_burst = 0, habit.burst, habit.last_burst
        elif habit.age > LONG_ROWS and habit.age * gap > LONG_SECONDS:
            habit.size, habit.last_burst, habit.earlier_burst = 0, 0, 0
