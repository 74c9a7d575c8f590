"""Times for events whose time field is absent or has stopped coming."""

from dataclasses import dataclass

import numpy as np

from detectors.arrays import HOUR, Floats
from stream.formats.records import Records
from stream.formats.table import Table

SHORTEST_RUN, LONGEST_RUN = 32, 1000  # events in a row with no time, after which times have stopped


@dataclass
class TimeFallback:
    """A few events with no time keep NaN, and so take the clock's. A run of them gets Kafka's timestamps."""

    timed: int = 0  # events that had a time
    last_time: float = 0.0
    run: int = 0  # events since then

    def times(self, table: Table, records: Records) -> tuple[Floats, bool]:
        """The rows' times, and whether their field has stopped. A file's records count as one a second."""
        if table.times is None:
            return records.timestamps()[table.places], False
        times, present = table.times, ~np.isnan(table.times)
        if present.all():
            self.timed, self.last_time, self.run = self.timed + len(times), float(times[-1]), 0
            return times, False
        rows = np.arange(len(times))
        latest = np.maximum.accumulate(np.where(present, rows, -1 - self.run))
        run, last = rows - latest, np.where(latest < 0, self.last_time, times[latest.clip(0)])
        timed = self.timed + present.cumsum()
        self.timed, self.last_time, self.run = int(timed[-1]), float(last[-1]), int(run[-1])

        # A substitute that would make the clock jump waits until the run outweighs the times before it.
        needed = np.where(timed, timed.clip(SHORTEST_RUN, LONGEST_RUN), 1)
        substitutes: Floats = last + (run - needed)
        stopped = run >= needed
        if records.stamped:
            substitutes = records.timestamps()[table.places]
            stopped |= (run >= SHORTEST_RUN) & (abs(substitutes - last) < HOUR)
        return np.where(stopped, substitutes, times), bool(stopped.any())
