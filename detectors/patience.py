"""How long things take. Each span needs both time and rows, so that it suits fast and slow keys alike."""

from detectors.arrays import DAY, HOUR, inlined


@inlined
def hold_step(gap: float) -> float:
    """One row's part of the hold, during which a change is an incident and not the new normal.

    The hold is an hour and 500 rows or, for a slow key, a day and 12 rows.
    """
    return max(min(gap / HOUR, 1 / 500), min(gap / DAY, 1 / 12))


@inlined
def calm_step(gap: float) -> float:
    """One row's part of the calm that ends an incident: 5 minutes and 40 rows or, for a slow key, 12 hours and 2."""
    return max(min(gap / 300, 1 / 40), min(gap / (12 * HOUR), 1 / 2))
