"""Running totals for each key and pane. Windows are merged from them."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Array, Flags, Floats, Ints, kernel, widened

COUNT, SUM, SQUARES, LEAST, MOST = range(5)  # SQUARES are of deviations from the mean, which keeps their precision
MOMENTS = 5
NONE = -1

CELL = np.dtype([(name, "i8") for name in ("pane", "slot", "older")])


@dataclass
class Panes:
    """A cell holds one key's events in one pane. Each key's cells form a chain, newest first."""

    cells: Array = field(default_factory=lambda: np.zeros(0, CELL))
    moments: Floats = field(default_factory=lambda: np.zeros((0, 0, MOMENTS)))  # (cell, series, moment)
    newest: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # by slot
    count: int = 0

    @property
    def used(self) -> Array:
        return self.cells[: self.count]

    def add(self, panes: Ints, slots: Ints, series: Floats) -> Ints:
        """Count in the values of `series` (series, event) that are not NaN. Returns each event's cell."""
        if (needed := self.count + len(panes)) > len(self.cells):
            self.cells, self.moments = widened(self.cells, needed * 3 // 2), widened(self.moments, needed * 3 // 2)
        if (needed := int(slots.max(initial=0)) + 1) > len(self.newest):
            self.newest = widened(self.newest, needed * 3 // 2, fill=NONE)
        self.moments = widened(self.moments, len(series), axis=1)
        places = np.empty(len(panes), np.int64)
        self.count = _place(panes, slots, self.cells, self.newest, self.count, places)
        _add(places, series, self.moments)
        return places

    def merged(self, cells: Ints, groups: Ints) -> Floats:
        """The moments of each group of cells. Groups are numbered from 0, in order."""
        merged = np.zeros((groups[-1] + 1, *self.moments.shape[1:]))
        _merge(cells, groups, self.moments, merged)
        return merged

    def retain(self, wanted: Flags) -> Ints:
        """Drop the other cells. Returns each old cell's new number, or NONE."""
        used, kept = self.used, np.flatnonzero(wanted)
        self.newest[used["slot"]] = NONE
        renumbered = np.empty(len(kept), np.int64)
        panes, slots = used["pane"][kept], used["slot"][kept]
        self.count = _place(panes, slots, self.cells, self.newest, 0, renumbered)
        self.moments[: self.count] = self.moments[kept]
        self.moments[self.count : len(wanted)] = 0
        return np.where(wanted, np.cumsum(wanted) - 1, NONE)


@kernel
def _place(panes: Ints, slots: Ints, cells: Array, newest: Ints, count: int, places: Ints) -> int:
    for row in range(len(panes)):
        newer, cell = NONE, newest[slots[row]]
        while cell != NONE and cells[cell].pane > panes[row]:
            newer, cell = cell, cells[cell].older
        if cell == NONE or cells[cell].pane != panes[row]:
            cells[count].pane, cells[count].slot, cells[count].older = panes[row], slots[row], cell
            cell, count = count, count + 1
            if newer == NONE:
                newest[slots[row]] = cell
            else:
                cells[newer].older = cell
        places[row] = cell
    return count


@kernel
def _add(places: Ints, series: Floats, moments: Floats) -> None:
    for row in range(len(places)):
        cell = places[row]
        for j in range(len(series)):
            value, count = series[j, row], moments[cell, j, COUNT]
            if value == value:
                moments[cell, j, LEAST] = min(moments[cell, j, LEAST], value) if count else value
                moments[cell, j, MOST] = max(moments[cell, j, MOST], value) if count else value
                if count:
                    moments[cell, j, SQUARES] += (value * count - moments[cell, j, SUM]) ** 2 / (count * (count + 1))
                moments[cell, j, COUNT] = count + 1
                moments[cell, j, SUM] += value


@kernel
def _merge(cells: Ints, groups: Ints, moments: Floats, merged: Floats) -> None:
    for i in range(len(cells)):
        cell, group = cells[i], groups[i]
        for j in range(moments.shape[1]):
            had, more = merged[group, j, COUNT], moments[cell, j, COUNT]
            if not had:
                for moment in range(MOMENTS):
                    merged[group, j, moment] = moments[cell, j, moment]
            elif more:
                apart = merged[group, j, SUM] / had - moments[cell, j, SUM] / more
                merged[group, j, SQUARES] += moments[cell, j, SQUARES] + apart**2 * had * more / (had + more)
                merged[group, j, COUNT] += more
                merged[group, j, SUM] += moments[cell, j, SUM]
                merged[group, j, LEAST] = min(merged[group, j, LEAST], moments[cell, j, LEAST])
                merged[group, j, MOST] = max(merged[group, j, MOST], moments[cell, j, MOST])
