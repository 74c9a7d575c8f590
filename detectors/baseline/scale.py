"""The size of a series' noise, which may depend on the level, on the hour and on the events behind a value."""

import numpy as np

from detectors.arrays import Record, inlined
from detectors.baseline.seasonality import pack, unpack
from detectors.baseline.state import FIRST, SLOTS, Kind
from detectors.baseline.views import FAR, LONG, within
from detectors.calibration.tails import BLOCK

TINY = 1e-30
HOURLY_MEMORY = 256  # values


@inlined
def least(series: Record, kind: int, tuning: Record) -> float:
    """The floor of the scale. The smallest step counts only if steps are common, so that faults do not set it."""
    if kind == Kind.RARITY.value:
        return float(tuning.resolution * tuning.category_resolution)
    if kind == Kind.SCORE.value:
        return float(max(tuning.score_resolution * abs(series.mean), TINY))
    still = 1.0 if kind == Kind.ESTIMATE.value else 1 - LONG * series.moving
    step = tuning.grain * abs(series.mean) * still if series.fractional else 1.0
    common = min(BLOCK * series.moving, 1.0) * (series.moving * series.rows >= LONG)
    return float(tuning.resolution * max(step, series.grain * common, TINY))


@inlined
def lift(series: Record, expected: float, floor: float) -> float:
    """How far the forecast is above the mean, in spreads."""
    return within((expected - series.mean) / max(series.losses[0], floor), 2.0)


@inlined
def by_level(series: Record, lifted: float) -> float:
    return float(max(1 + series.level_noise * lifted, 1 / 4))


@inlined
def learn(series: Record, size: float, jump: float, lifted: float, floor: float, tuning: Record) -> None:
    """From the sizes of an error and of a jump, both clipped, at the usual count."""
    rate, factor = max(2 / series.rows, 1 / tuning.scale_memory), by_level(series, lifted)
    if series.scale > floor:  # a least-mean-squares step on size / scale = 1 + level_noise * lift
        step = tuning.level_noise_rate * lifted * (size / series.scale - factor)
        series.level_noise = within(series.level_noise + step, 1.0)
    series.scale += rate * (min(size / factor, FAR) - series.scale)
    series.jump_scale += rate * (min(jump / factor, FAR) - series.jump_scale)


@inlined
def _hourly_values(season: Record, gap: float) -> float:
    """How many values each pair of slots has had."""
    return float(min(2 * season.visits / season.slots * season.width / gap, HOURLY_MEMORY))


@inlined
def record_hour(season: Record, gap: float) -> None:
    """Add the slot that has ended to the mean relative size of errors in its pair of slots."""
    pair, weight = season.slot % season.slots // 2, season.count / (season.count + _hourly_values(season, gap))
    usual = unpack(season.noise[pair])
    season.noise[pair] = pack(usual + (weight if usual else 1.0) * (season.sizes / season.count - usual))


@inlined
def forget_hours(season: Record) -> None:
    """For when the errors so far were mostly the season itself."""
    season.noise_factor = 1
    for pair in range(SLOTS // 2):
        season.noise[pair] = 0


@inlined
def look_up_hour(season: Record, series: Record, gap: float, tuning: Record) -> None:
    """A quiet hour's factor is shrunk towards 1 by its standard error; a noisy one's, to be safe, far less."""
    own = unpack(season.noise[season.slot % season.slots // 2]) or 1.0  # 0 is unknown
    near = unpack(season.noise[(season.slot + 2 * (season.slot % 2) - 1) % season.slots // 2])
    dependence = min(max(series.scale / (series.jump_scale + TINY), 1.0), 2.0) ** 2  # such errors count for less
    factor = max(own, (own + near) / 2)
    doubt = 1 + tuning.hourly_doubt * dependence / np.sqrt(_hourly_values(season, gap))
    known = season.visits >= season.slots and _hourly_values(season, gap) >= FIRST
    season.noise_factor = (
        1.0 if not known else max(factor / doubt**0.25, 1.0) if factor > 1 else min(factor * doubt, 1.0)
    )
