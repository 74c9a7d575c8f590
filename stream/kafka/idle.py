"""How far event time may be moved on a partition with no traffic, given how late its data usually arrives.

An arrival's *delay* is how far a clock that ran on through the pause before it would have passed its first event:

    delay = max(pause - (first event's time - previous event's time), 0)

It is 0 for a producer that sends at once, however seldom, and about the interval for one that ships in batches. Clock
skew does not enter, and a backfill has no pause. All times are in seconds.
"""

import math
import time

import numpy as np

from detectors.arrays import Floats
from stream.kafka.state.format import Arrivals

MARGIN = 2.0  # times the usual delay, by which ticks stay behind
FADING = 1 / 8  # of the time that passes, by which the usual delay shrinks
# One arrival raises the usual delay to this at most, or to twice what it was, so an outage's backlog teaches little.
FIRST_DELAY = 300.0
LEAST_DELAY = 1.0  # the resolution of pauses


class IdleClock:
    def __init__(self, known: Arrivals, trial: float) -> None:
        """Until arrivals have been watched for `trial`, any pause shorter than that may be the producer's habit."""
        self.delay, self.watched, self.trial = known.delay, known.watched, trial
        self.latest = math.nan  # event time, as records alone have moved it
        self.pause = 0.0  # since the last record, while the worker was connected and at the log's end
        self.arrived_at: float | None = None

    @property
    def known(self) -> Arrivals:
        return Arrivals(round(self.delay, 3), round(min(self.watched, self.trial), 3))

    @property
    def time(self) -> float:
        """The event time before which no more events are expected; NaN if that is unknown."""
        if self.watched < self.trial and self.pause < self.trial:
            return math.nan
        return self.latest + self.pause - MARGIN * self.delay

    def arrive(self, times: Floats, now: float) -> None:
        """Live events with these times have brought the partition's clock to `now`."""
        before, self.arrived_at = self.arrived_at, time.monotonic()
        passed = self.pause if before is None else max(self.arrived_at - before, self.pause)
        self.watched += passed
        if len(times := times[~np.isnan(times)]):
            self._learn(self.pause - max(times[0] - self.latest, 0), passed)
            self.latest = float(np.fmin(now, np.fmax(self.latest, times.max())))
        self.pause = 0.0

    def learn_history(self, times: Floats, timestamps: Floats) -> None:
        """From Kafka's timestamps, which show the pauses unless the producer sets them to the events' times."""
        pauses = np.nan_to_num(np.diff(timestamps)).clip(0)
        delays, passed, done = pauses - np.diff(times).clip(0), pauses.cumsum(), 0.0
        for i in np.flatnonzero(delays >= LEAST_DELAY):
            self._learn(delays[i], passed[i] - done)
            done = passed[i]
        self._learn(0.0, pauses.sum() - done)

    def _learn(self, delay: float, passed: float) -> None:
        counted = min(delay, max(FIRST_DELAY, 2 * self.delay)) if delay >= LEAST_DELAY else 0.0
        self.delay = float(max(counted, self.delay - FADING * passed))
