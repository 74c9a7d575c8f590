"""The model's input."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from detectors.arrays import Flags, Floats, Ints


@dataclass
class Rows:
    elapsed: Floats  # (row): seconds of event time since the first row, never going back
    local: Floats  # (row): seconds since 1970 on the user's wall clock, for seasonality
    slots: Ints  # (row): the key that an incident is about, as a small number
    values: Floats  # (row, field): numbers, and the codes of categories; NaN where missing
    sources: Ints | None = None  # (row): whose baselines judge it, if a key has several, such as a metric with its tags
    groups: Ints | None = None  # (row): sources of one group, such as one metric, lend each other a prior
    counts: Floats | None = None  # (row, field): the events behind a window's mean, negated for a share; else NaN
    silent: Flags | None = None  # (row): it is learned and not scored

    overlap: float = 0.0  # seconds: rows of a source that are closer than this share events, as sliding windows do

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, part: slice) -> "Rows":
        columns: dict[str, Any] = {
            name: each[part] for name, each in vars(self).items() if isinstance(each, np.ndarray)
        }
        return replace(self, **columns)

    @property
    def peer_groups(self) -> Ints:
        return np.zeros(len(self), np.int64) if self.groups is None else self.groups

    @property
    def baseline_slots(self) -> Ints:
        return self.slots if self.sources is None else self.sources
