"""A partition's event time, which a few wrong timestamps cannot move."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import DAY, Array, Floats, Ints, Record, inlined, kernel
from stream.pipeline.fallback import TimeFallback
from stream.pipeline.votes import Votes, bulk_is_lagging, is_outvoted, take_seat

LEAP_SECONDS, LEAP_STEPS = 300.0, 20  # a jump longer than both needs witnesses
WITNESSES = 3
LEAST_SKEW, MOST_SKEW = 1.0, 30.0  # bounds on the seconds that a producer may be ahead without a vote
LONGEST_DOUBT = 1000  # events in a row from the past, after which it is the clock that was wrong
LONGEST_PAUSE = 7 * DAY  # that counts as elapsed time

STATE = np.dtype(
    [(name, "f8") for name in ("now", "elapsed", "step", "support", "doubts", "proposed")]
    + [(name, "f8") for name in ("before", "ticked", "far", "strays", "outvoted", "outvoted_time", "culprit")]
)


@dataclass
class Clock:
    """Follows the times that other producers do not outvote.

    A jump needs witnesses, and is undone when more events in a row take up from the time before it than have
    supported it.
    """

    state: Array = field(default_factory=lambda: np.zeros(1, STATE))
    votes: Votes = field(default_factory=Votes)
    fallback: TimeFallback = field(default_factory=TimeFallback)

    @property
    def now(self) -> float:
        """NaN before the first event."""
        return float(self.state["now"][0]) if self.state["support"][0] else np.nan

    @property
    def elapsed(self) -> float:
        return float(self.state["elapsed"][0])

    @property
    def step(self) -> float:
        """The usual advance, in seconds."""
        return float(self.state["step"][0])

    @property
    def in_doubt(self) -> bool:
        return bool(self.state["doubts"][0])

    @property
    def strays(self) -> int:
        """Times so far that were outvoted or over a day off, and that the events after them did not bear out."""
        return int(self.state["strays"][0])

    @property
    def culprit(self) -> int:
        """The producer that was last outvoted, or 0."""
        return int(self.state["culprit"][0])

    def advance(
        self, times: Floats, leap: float = LEAP_SECONDS, producers: Ints | None = None
    ) -> tuple[Floats, Floats]:
        """The time after each event, and the time elapsed since the first, which never goes back."""
        now, elapsed = np.empty(len(times)), np.empty(len(times))
        votes, producers = self.votes, np.zeros(len(times), np.int64) if producers is None else producers
        votes.make_room(producers)
        _advance(times, producers, leap, self.state, votes.producers, votes.voters, votes.tally, now, elapsed)
        return now, elapsed

    def tick(self, time: float) -> None:
        """Move on with no event. That is a jump too, which a producer's backlog can undo."""
        clock = self.state[0]
        if clock["now"] != clock["ticked"]:
            clock["before"], clock["support"] = clock["now"], WITNESSES
        clock["elapsed"] += time - clock["now"]
        clock["now"] = clock["ticked"] = time


@kernel
def _advance(
    times: Floats,
    numbers: Ints,
    least_leap: float,
    state: Array,
    producers: Array,
    voters: Array,
    tallies: Array,
    now: Floats,
    elapsed: Floats,
) -> None:
    clock, tally, tolerance = state[0], tallies[0], min(max(least_leap, LEAST_SKEW), MOST_SKEW)
    for row in range(len(times)):
        time, leap = times[row], max(least_leap, LEAP_STEPS * clock.step)
        if time == time:
            producer = producers[numbers[row]]
            take_seat(numbers[row], time, leap, producer, voters, tally)
            far = clock.support > 0 and not -max(leap, tolerance) <= time - clock.now <= tolerance
            voter = voters[producer.seat]
            voter.lagging = voter.regular and max(producer.reached, time) + producer.gap + tolerance < clock.now
            if voter.lagging and bulk_is_lagging(voters, tally):
                clock.now, clock.before, clock.support, clock.doubts, clock.outvoted = time, -np.inf, WITNESSES, 0, 0
            elif far and is_outvoted(time, clock.now, tolerance, leap, voters, tally):
                clock.outvoted, clock.outvoted_time, clock.culprit = clock.outvoted + 1, time, numbers[row]
            else:
                if clock.outvoted:
                    reached = clock.now < clock.outvoted_time <= time + tolerance
                    borne_out = reached or abs(time - clock.outvoted_time) <= tolerance or abs(time - clock.now) > leap
                    clock.strays, clock.outvoted = clock.strays + (0 if borne_out else clock.outvoted), 0
                producer.reached = max(producer.reached, time)
                _follow(clock, time, leap)
        now[row], elapsed[row] = clock.now, clock.elapsed


@inlined
def _follow(clock: Record, time: float, leap: float) -> None:
    ahead, takes_up = time - clock.now, abs(time - clock.before) <= leap
    contradicts = ahead < -leap and (takes_up or clock.support < WITNESSES)
    if clock.support and -DAY < ahead <= leap and not contradicts:
        clock.support, clock.doubts = clock.support + 1, 0
        clock.strays, clock.far = clock.strays + clock.far, 0
        if ahead > 0:
            clock.now, clock.elapsed = time, clock.elapsed + ahead
            clock.step += (ahead - clock.step) / 16
        return
    if contradicts and takes_up:
        clock.before = max(clock.before, time)
    # Witnesses must agree on the direction, or a time from 1970 would speak for those after a gap.
    if clock.doubts and (ahead > 0) != (clock.proposed > clock.now):
        clock.strays, clock.far, clock.doubts = clock.strays + clock.far, 0, 0
    clock.proposed = min(clock.proposed, time) if clock.doubts and ahead > 0 else time
    clock.doubts, clock.far = clock.doubts + 1, clock.far + (abs(ahead) >= DAY)
    jump = clock.proposed - clock.now
    if clock.doubts >= min(clock.support + 1, WITNESSES if jump > 0 else LONGEST_DOUBT):
        if jump > 0 and clock.support and jump < (LONGEST_PAUSE if clock.support < WITNESSES else np.inf):
            clock.elapsed += min(jump, LONGEST_PAUSE)
            # One outage must not widen the leap much. A young clock has no pace to hold on to.
            pace = jump if clock.support < WITNESSES else min(jump, 4 * leap)
            clock.step += (min(pace, LONGEST_PAUSE) - clock.step) / 16
        clock.before = clock.now if jump > 0 else -np.inf
        clock.now, clock.support, clock.doubts, clock.far = clock.proposed, clock.doubts, 0, 0
