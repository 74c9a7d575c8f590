"""Rows on their way from the table to the model."""

from dataclasses import dataclass

from detectors.arrays import Flags, Floats, Ints
from detectors.incidents.silence import Liveness
from stream.formats.table import Table


@dataclass
class Arrivals:
    """Consecutive rows, with what the pipeline has found out about each."""

    table: Table
    wanted: Flags  # it passed the filter
    positions: Ints  # in the stream
    times: Floats  # its own or, if it has none, the partition's
    now: Floats  # the partition's time once the row was in
    elapsed: Floats
    local: Floats
    slots: Ints  # of its key; 0 if it is not wanted
    sources: Ints | None  # of its series, where a key has several
    liveness: Liveness

    @property
    def baseline_slots(self) -> Ints:
        return self.slots if self.sources is None else self.sources
