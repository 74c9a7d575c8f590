"""The model's input."""

from dataclasses import dataclass

from detectors.arrays import Flags, Floats, Ints


@dataclass
class Rows:
    elapsed: Floats  # (row): seconds of event time since the first row, never going back
    local: Floats  # (row): seconds since 1970 on the user's wall clock, for seasonality
    slots: Ints  # (row): the key that an incident is about, as a small number
    values: Floats  # (row, field): numbers, and the codes of categories; NaN where missing
    sources: Ints | None = None  # (row): whose baselines judge it, if a key has several, such as a metric with its tags
    groups: Ints | None = None  # (row): sources of one group, such as one metric, lend each other a prior
    counts: Floats | None = None  # (row, field): the events behind a window's mean or share; NaN for other aggregates
    silent: Flags | None = None  # (row): it is learned and not scored

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, part: slice) -> "Rows":
        return Rows(**{name: column[part] for name, column in vars(self).items() if column is not None})

    @property
    def baseline_slots(self) -> Ints:
        return self.slots if self.sources is None else self.sources
