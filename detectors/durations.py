"""Spans that need both time and rows, so that they suit fast and slow keys alike."""

from detectors.arrays import DAY, Record, inlined


@inlined
def hold_step(gap: float, tuning: Record) -> float:
    """One row's share of the hold, during which a change is an incident and not the new normal."""
    fast = min(gap / tuning.hold_seconds, 1 / tuning.hold_rows)
    return float(max(fast, min(gap / DAY, 1 / tuning.slow_hold_rows)))


@inlined
def calm_step(gap: float, tuning: Record) -> float:
    """One row's share of the calm that ends an incident."""
    fast = min(gap / tuning.calm_seconds, 1 / tuning.calm_rows)
    return float(max(fast, min(2 * gap / DAY, 6 / tuning.slow_hold_rows)))
