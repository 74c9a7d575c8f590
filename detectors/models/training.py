"""The rows that detectors are fitted to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from detectors.arrays import Floats
from detectors.models.forest import Forest
from detectors.models.scaling import Ordered, Scaling

CORE = 0.85  # the share of rows that is taken to be normal
LEAST_SCALE = 0.15  # of a field's deviation over all rows
CORE_ROWS = 1024
LARGEST = 1e100  # still safe to square


@dataclass
class Training:
    """What several detectors need is worked out once."""

    rows: Floats  # (row, field); NaN where missing
    seed: int = 0
    n_trees: int = 100
    sample_size: int = 256
    least_units: Floats | None = None  # by field: a difference this small is never a large one

    @cached_property
    def forest(self) -> Forest:
        forest = Forest.fit(self.rows, seed=self.seed, n_trees=self.n_trees, sample_size=self.sample_size)
        forest.widen(2 * self.at_least(0.0))
        return forest

    @cached_property
    def sample(self) -> Floats:
        """At most CORE_ROWS rows, shuffled."""
        return self.rows[np.random.default_rng(self.seed).permutation(len(self.rows))[:CORE_ROWS]]

    @cached_property
    def core(self) -> Floats:
        """The sample less what the forest finds oddest. Attacks come in clusters, and would vouch for each other."""
        scores = self.forest.plain_score(self.sample)
        core: Floats = self.sample[scores <= np.sort(scores)[int(CORE * (len(scores) - 1))]]
        return core

    @cached_property
    def ordered(self) -> Ordered:
        return Ordered(self.sample)

    @cached_property
    def deviations(self) -> Floats:
        """Of the sample, with each field's two furthest values either way pulled in, since they may be absurd."""
        last = self.ordered.last
        pulled = np.minimum(last // 4, 2).clip(0)
        return Scaling.by_deviation(self.sample.clip(self.ordered.at(pulled), self.ordered.at(last - pulled))).unit

    @cached_property
    def scaling(self) -> Scaling:
        """By the core's deviations, but a field that only varies outside the core must not drown the others."""
        return Scaling.by_deviation(self.core, self.at_least(LEAST_SCALE * self.deviations))

    def at_least(self, units: Floats | float) -> Floats:
        """These units, raised to the least ones."""
        return np.fmax(units, 0.0 if self.least_units is None else self.least_units)


def table(rows: ArrayLike, *, least_rows: int = 0, fields: int | None = None) -> Floats:
    """A caller's array, checked. A single series is one field, and an infinite value is a missing one."""
    array = np.asarray(rows, np.float64)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or len(array) < least_rows or array.shape[1] != (fields or max(array.shape[1], 1)):
        wanted = f"{fields} fields" if fields else f"at least {least_rows} rows and a field"
        raise ValueError(f"Expected an array (row, field) with {wanted}, not one of shape {array.shape}.")
    return (
        array
        if abs(array).max(initial=0) <= LARGEST
        else np.where(np.isinf(array), np.nan, array.clip(-LARGEST, LARGEST))
    )
