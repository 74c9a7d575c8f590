"""Finds a cycle other than the day or the week, by the difference function of YIN (de Cheveigné and Kawahara 2002).

A probe holds 96 means of `stride` values each. The stride triples until it spans hours, and then starts over, so a
cycle that begins later is found too. While a cycle holds, the stride stays and the period is checked again.
"""

import numpy as np

from detectors.arrays import DAY, Record, inlined, kernel
from detectors.baseline import forecast, seasonality
from detectors.baseline.seasonality import WEEK, pack, unpack
from detectors.baseline.state import PROBE, SLOTS

LONGEST_STRIDE = 3**5
FAILURES = 3  # probes in a row without the cycle, after which it is dropped
TOLERANCE = 0.01  # periods that differ by this share are the same


@inlined
def _difference(season: Record, lag: int) -> float:
    total = 0.0
    for i in range(lag, PROBE):
        total += (unpack(season.probe[i]) - unpack(season.probe[i - lag])) ** 2
    return total / (PROBE - lag)


@inlined
def _minimum_near(season: Record, lag: int) -> float:
    """By a parabola through three lags."""
    before, at, after = _difference(season, lag - 1), _difference(season, lag), _difference(season, lag + 1)
    bend = before - 2 * at + after
    return lag + (min(max((before - after) / (2 * bend), -1.0), 1.0) if bend > 0 else 0.0)


@inlined
def _has_edges(season: Record) -> bool:
    """Whether one step spans over 40% of the range. A profile would mistake each slightly late edge for a fault."""
    low = high = unpack(season.probe[0])
    step = 0.0
    for i in range(1, PROBE):
        value = unpack(season.probe[i])
        low, high, step = min(low, value), max(high, value), max(step, abs(value - unpack(season.probe[i - 1])))
    return bool(5 * step > 2 * (high - low))


@kernel
def period_of(season: Record, least_variance: float, unexplained: float) -> float:
    """In samples of the probe, or 0. It is refined at its highest multiple, where it must hold too."""
    if _has_edges(season):
        return 0.0
    total, before, at = 0.0, 0.0, 0.0
    for lag in range(1, PROBE // 3 + 2):
        after, usual = _difference(season, lag), total / max(lag - 1, 1)
        if lag > 4 and before > at <= after and at < unexplained * usual and usual > least_variance:
            period = _minimum_near(season, lag - 1)
            cycles = int(2 * PROBE / 3 / period)
            far = int(np.rint(cycles * period))
            if _difference(season, far) < unexplained * usual:
                return _minimum_near(season, far) / cycles
        total, before, at = total + after, at, after
    return 0.0


@inlined
def probe(season: Record, value: float) -> bool:
    """Returns whether the probe is full."""
    season.probe_total += value
    season.probed += 1
    if season.probed % season.stride == 0:
        season.probe[season.probed // season.stride - 1] = pack(season.probe_total / season.stride)
        season.probe_total = 0
    return bool(season.probed == PROBE * season.stride)


@inlined
def _covers(longer: float, shorter: float) -> bool:
    """Whether it is a small multiple, give or take some lost reports."""
    repeats = np.rint(longer / shorter)
    return bool(abs(repeats * shorter / longer - 1) < 1 / 16 and repeats <= SLOTS / 6)


@kernel
def review(season: Record, series: Record, gap: float, local: float, tuning: Record) -> None:
    """Choose the period from a full probe. A cycle must account for most of the series' whole spread."""
    season.probed, calendar = 0, seasonality.calendar_period(gap)
    period = period_of(season, series.losses[0] ** 2, tuning.periodicity) * season.stride * gap
    covered = not period or _covers(calendar, period) or _covers(period, calendar)
    season.failures = season.failures + 1 if covered and season.period not in (DAY, WEEK) else 0
    if not covered:
        whole = np.rint(period / gap) * gap
        period = whole if abs(whole / period - 1) < TOLERANCE / 2 else period
    elif 0 < season.failures < FAILURES:
        return
    else:
        longer = season.stride < LONGEST_STRIDE and 8 * season.stride * gap < calendar
        period, season.stride = calendar, 3 * season.stride if longer else 1
    if abs(period / season.period - 1) > TOLERANCE or not 0.5 < seasonality.slots_of(period, gap) / season.slots < 2:
        seasonality.start(season, period, gap, local, series.mean)
        forecast.drop_season(series)
