"""What the user has said is, and is not, worth a page."""

import math
from dataclasses import astuple

import numpy as np

from detectors.arrays import Array, Flags, Floats, Ints, kernel
from detectors.baseline.views import VIEWS
from detectors.options import Rule

RULE = np.dtype([(name, "f8") for name in ("sign", "least_change", "least_ratio", "low", "high")])
SIGNS = {"both": 0, "up": 1, "down": -1}


def table(rules: dict[tuple[int, int], Rule], groups: int, fields: int) -> Array:
    """(group, field)"""
    packed = np.full((groups, fields), np.array((0, 0, 0, -math.inf, math.inf), RULE))
    for place, rule in rules.items():
        packed[place] = SIGNS[rule.direction], *astuple(rule)[1:]
    return packed


@kernel
def apply(rules: Array, groups: Ints, values: Floats, readings: Array, breaches: Flags) -> None:
    """Mark the values beyond a hard limit. Those, and what a rule excuses, are taken out of the readings."""
    for row in range(len(values)):
        for j in range(values.shape[1]):
            rule, reading = rules[groups[row], j], readings[row, j]
            breaches[row, j] = values[row, j] < rule.low or values[row, j] > rule.high
            change = reading.value - reading.expected
            small = abs(change) < max(rule.least_change, rule.least_ratio * abs(reading.expected))
            if small or rule.sign * change < 0 or breaches[row, j]:
                reading.plain, reading.residual, reading.jump, reading.stuck, reading.leap = (
                    np.nan,
                    np.nan,
                    np.nan,
                    0,
                    0,
                )
                for view in range(VIEWS):
                    reading.surprises[view] = 0
