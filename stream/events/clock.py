"""A partition's event time, which a few wrong timestamps cannot move."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import DAY, Array, Floats, kernel

LEAP_SECONDS, LEAP_STEPS = 300.0, 20  # a jump longer than both needs witnesses
WITNESSES = 3
LONGEST_DOUBT = 1000  # events in a row from over a day ago, after which it is the clock that was wrong
LONGEST_PAUSE = 7 * DAY  # that counts as elapsed time

STATE = np.dtype([(name, "f8") for name in ("now", "elapsed", "step", "support", "doubts", "proposed")])


@dataclass
class Clock:
    state: Array = field(default_factory=lambda: np.zeros(1, STATE))

    @property
    def now(self) -> float:
        return float(self.state["now"][0])

    def advance(self, times: Floats) -> tuple[Floats, Floats]:
        """The time after each event, and the time elapsed since the first, which never goes back."""
        now, elapsed = np.empty(len(times)), np.empty(len(times))
        _advance(times, self.state, now, elapsed)
        return now, elapsed


@kernel
def _advance(times: Floats, state: Array, now: Floats, elapsed: Floats) -> None:
    clock = state[0]
    for row in range(len(times)):
        time = times[row]
        ahead = time - clock.now
        if time != time:
            pass
        elif clock.support and -DAY < ahead <= max(LEAP_SECONDS, LEAP_STEPS * clock.step):
            clock.support, clock.doubts = clock.support + 1, 0
            if ahead > 0:
                clock.now, clock.elapsed = time, clock.elapsed + ahead
                clock.step += (ahead - clock.step) / 16
        else:
            clock.proposed = min(clock.proposed, time) if clock.doubts else time
            clock.doubts += 1
            jump = clock.proposed - clock.now
            if clock.doubts >= (
                min(clock.support + 1, WITNESSES) if jump > 0 else min(clock.support + 1, LONGEST_DOUBT)
            ):
                if jump > 0 and clock.support and jump < (LONGEST_PAUSE if clock.support < WITNESSES else np.inf):
                    clock.elapsed += min(jump, LONGEST_PAUSE)
                    clock.step += (min(jump, LONGEST_PAUSE) - clock.step) / 16
                clock.now, clock.support, clock.doubts = clock.proposed, clock.doubts, 0
        now[row], elapsed[row] = clock.now, clock.elapsed
