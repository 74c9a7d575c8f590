"""What the user has said is, and is not, worth a page."""

import numpy as np

from detectors.arrays import Flags, Floats
from detectors.options import Rule
from detectors.series.views import Seen, View

SIGNED = slice(View.RESIDUAL, View.VOLATILITY)  # the views that go up and down with the value


def excused(seen: Seen, rules: dict[int, Rule]) -> Seen:
    """With whatever a rule excuses set to missing, which is never a reason for a high score."""
    if not rules:
        return seen
    views, values = seen.views.copy(), seen.values.copy()
    for j, rule in rules.items():
        change = values[:, j] - seen.expected[:, j]
        ignored = abs(change) < np.maximum(rule.least_change, rule.least_ratio * abs(seen.expected[:, j]))
        if rule.direction != "both":
            sign = 1 if rule.direction == "up" else -1
            ignored |= sign * change < 0
            signed = views[:, j, SIGNED]
            signed[sign * signed < 0] = np.nan
        views[ignored, j], values[ignored, j] = np.nan, np.nan
    return Seen(views, values, seen.expected, seen.units)


def breaches(values: Floats, rules: dict[int, Rule]) -> Flags:
    """The values (row, field) that lie beyond a hard limit."""
    beyond = np.zeros(values.shape, np.bool_)
    for j, rule in rules.items():
        beyond[:, j] = (values[:, j] < rule.low) | (values[:, j] > rule.high)
    return beyond
