"""The ways in which a value is compared with its key's past.

With keys, a view is in units of the key's own spread, so that all keys can share what is extreme.
Without, it is in the field's own units, which cannot be thrown off by a spread still being learned.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from detectors.arrays import Array, Flags, Floats, Singles


class View(IntEnum):
    RESIDUAL = 0  # from the recent level and trend
    VALUE = 1  # from the mean of weeks
    STEP = 2  # from the key's previous value
    MEAN_RESIDUAL = 3  # of the last 16 or so values
    MEAN_VALUE = 4
    RHYTHM = 5  # of the last few values, from what is usual at this time of day and week
    VOLATILITY = 6  # the mean size of recent steps
    STUCK = 7  # doublings of the run of equal values; this one has no unit


VIEWS = len(View)


@dataclass
class Seen:
    """What the baselines made of some rows. All is NaN where a value is missing."""

    views: Singles  # (row, field, view)
    values: Floats  # (row, field); a category's rarity, and a running total's increase
    expected: Floats  # (row, field)
    units: Singles  # (row, field): of the views

    def __getitem__(self, rows: Array) -> "Seen":
        return Seen(self.views[rows], self.values[rows], self.expected[rows], self.units[rows])


class Traits(NamedTuple):
    """What the baselines have found out about each field."""

    category: Flags
    dependent: Flags  # its values follow from the ones before: a series, and not independent draws
    sparse: Flags  # it seldom moves at all, like a count that is mostly zero
    predictable: Flags  # its baselines tell clearly more than one level for all keys and times
    rhythmic: Flags  # its daily and weekly rhythm tells more than its level
    spreads: Floats  # in the units of its views
    steps: Floats  # the usual size of one, likewise
    resolutions: Floats  # the least by which it can move, if that is known, and else 0
    keys: int
