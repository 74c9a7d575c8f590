"""Holds a value against its series' own model, and then learns it."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Record, inlined, kernel
from detectors.baseline import bursts, counters, forecast, periods, scale, schedules, seasonality, stuck, views, young
from detectors.baseline.state import FIRST, Forecast, Kind
from detectors.baseline.views import FAR, VIEWS, within
from detectors.calibration import tails

ABSURD = 256  # a young scale this many times the recent steps came from start-up values, so the series starts over


class Moment(NamedTuple):
    """What a row's values share."""

    now: float
    local: float
    gap: float  # between the values that a series learns from
    hold: float  # one such value's share of the hold
    independent: bool  # False for a window that overlaps the last one learned: it is judged, and changes nothing
    regular: bool  # the source reports at even gaps, so a longer one means lost reports
    frozen: bool
    weight: float  # decades by which the source's share of false pages, for each row, is above the mean


@inlined
def _beyond(error: float, low: float, high: float) -> float:
    """What is left of an error when everything from 0 to either end is excused."""
    return error - min(max(error, min(low, 0.0)), max(high, 0.0))


@kernel
def _turn(season: Record, series: Record, at: Moment, previous: float, floor: float, tuning: Record) -> float:
    """Move on to another slot. Returns the signed size of a scheduled burst that did not come."""
    slot, missed = int(np.floor(seasonality.position(season, at.local))), 0.0
    extreme = min(series.tails.extremes[0, 0], series.tails.extremes[1, 0]) * floor
    if season.count:
        scale.record_hour(season, at.gap)
        seasonality.record(season, floor)
        schedules.record(season, tuning.burst * extreme)
        missed = schedules.missed(season)
        missed *= abs(missed) > bursts.routine(series, int(missed < 0), at.now, tuning)  # frequent ones coincide
    follows, season.slot = slot == season.slot + 1, slot
    season.total, season.errors, season.sizes, season.count, season.burst = 0, 0, 0, 0, False
    season.top = season.bottom = within(previous - season.origin, FAR)
    seasonality.look_up(season, tuning.recall * extreme, follows)
    schedules.look_up(season, tuning)
    scale.look_up_hour(season, series, at.gap, tuning)
    return missed


@inlined
def observe(
    cell: Record,
    series: Record,
    season: Record,
    peers: Record,
    given: float,
    support: float,
    at: Moment,
    reading: Record,
    tuning: Record,
) -> None:
    """`support` is the number of events behind a mean, negated for a share, and NaN for anything else."""
    value, step = given, given - series.last if series.last == series.last else 0.0
    reports = int(min(max((at.now - series.time) / at.gap + 0.5, 1), views.SHORT)) if at.regular else 1
    if cell.counter:
        value = counters.increase(series, given, at.now - series.time, at.gap)
    if at.independent:
        series.top = series.last if step < 0 else series.top
        series.last, series.time = given, at.now
    if value != value:
        return
    learning = at.independent and not (at.frozen and series.rows >= tails.BLOCK)
    least = scale.least(series, peers.kind, tuning)
    floor = max(series.scale, least)

    # 1. The forecast.
    profile, missed, hourly = np.nan, 0.0, 1.0
    if series.season:
        if at.independent and not 0 <= seasonality.position(season, at.local) - season.slot < 1:
            missed = _turn(season, series, at, value if cell.counter else value - step, floor, tuning)
        profile, hourly = seasonality.profile(season, at.local), season.noise_factor
    known = profile == profile
    level = series.mean if at.frozen and not learning else series.level + series.trend
    forecasts = series.mean, level, season.origin + profile + season.offset if known else level
    expected = forecasts[series.forecast]
    raw = within(value - expected, FAR)

    # 2. The noise. The error of a mean or share of n events goes as 1 / sqrt(n), and a share moves by 1 / n.
    lifted, thinness = scale.lift(series, expected, floor), 1.0
    if abs(support) > 0:
        thinness = np.sqrt((series.support or abs(support)) / abs(support))
        least = tuning.resolution / -support if support < 0 else least
    by_level = scale.by_level(series, lifted)
    noise = by_level * hourly * thinness
    unit, jump_unit = max(series.scale * noise, least), max(series.jump_scale * noise, least)
    usual = series.tails.extremes[int(raw < 0), 0] * unit

    # 3. What is routine is taken off the error: last week's difference, a schedule, frequent bursts.
    low = high = recalled = burst = 0.0
    faded = at.now if learning or not at.frozen else series.burst_time  # a frozen routine does not fade
    error = raw
    usual_jump = series.tails.extremes[0, 1] * jump_unit
    suddenness = min(abs(raw - series.recent_error), abs(raw)) / usual_jump
    if abs(raw) > usual or suddenness > 1:
        if known:
            margin = 1 + tuning.schedule_margin
            low, high = margin * season.recalled_low, margin * season.recalled_high
            recalled = value - forecasts[2] - _beyond(value - forecasts[2], low, high)
        if (
            learning
            and series.season
            and abs(_beyond(raw, low, high)) > tuning.job * (usual_jump if suddenness > tuning.job else usual)
        ):
            schedules.note_burst(season, at.local)
        if series.season and season.scheduled_low < np.inf:
            low = min(low, season.origin + season.scheduled_low - expected)
            high = max(high, season.origin + season.scheduled_high - expected)
        error = _beyond(raw, low, high)
    scheduled, unscheduled = error != raw, error
    if abs(error) > tuning.burst * usual:
        burst, routine = error, bursts.routine(series, int(error < 0), faded, tuning)
        # What is past the routine size is measured in it, if that is coarser than the noise.
        error = _beyond(error, -routine, routine) * min(usual / (tuning.routine_spread * routine), 1.0)
        low, high = low - routine * (raw < 0), high + routine * (raw > 0)
    if abs(missed) > abs(error):
        error, expected = -missed, value + missed
    outlying = abs(error) > tuning.outlying * usual

    # 4. The views and their surprises.
    if series.outlying and abs(error) < usual:
        views.clear(series)
        series.outlying = False
    seen = views.views_of(series, error, unit, jump_unit, tuning)
    trust, one_sided = 1 / (1 + tuning.caution / np.sqrt(series.rows)), peers.kind >= Kind.RARITY.value
    for view in range(VIEWS):
        size = max(seen[view], 0.0) if one_sided else seen[view]
        reading.surprises[view] = tails.surprise(series.tails, view, size * trust, tuning)
    for view in (2, 3):  # one value of a slow series has itself lasted, as the means ask
        reading.surprises[view] = max(reading.surprises[view], min(at.gap / tuning.lasting, 1.0) * reading.surprises[0])
    if at.independent:
        series.outlying |= abs(error) > tuning.burst * usual
        stuck.follow(series, 0.0 if not step else value - series.level if cell.counter else step, at.hold, tuning)
    reading.value, reading.counter, reading.weight = value, cell.counter, at.weight
    if error or series.grain:  # else the series has never moved
        shown = expected if series.negative or value < 0 else max(expected, 0.0)
        below = series.tails.extremes[1, 0] * unit - low
        reading.expected, reading.level = shown, expected - profile if known else expected
        reading.below = min(below if series.negative else min(below, shown), FAR)
        reading.above = min(series.tails.extremes[0, 0] * unit + high, FAR)
        reading.plain, reading.scale, reading.jump = value - (raw - unscheduled), min(unit, FAR), seen[1]
        reading.residual = within(unscheduled / unit, FAR)
        if abs(support) > 0:  # as it would be at the usual count
            reading.plain = expected + reading.residual * floor
        reading.recent, reading.step = series.recent_error, min(usual_jump, FAR)
        reading.precedent = series.precedent_surprise
        allowed = max(season.scheduled_high - season.scheduled_low, 0.0) if series.season else 0.0
        if abs(step) > reading.step:
            allowed = max(allowed, bursts.routine(series, 0, faded, tuning), bursts.routine(series, 1, faded, tuning))
        leap = abs(raw) if cell.counter else abs(step)
        slack = tuning.leap_slack * (series.precedent + tails.NORMAL_EXTREME * series.losses[0])
        reading.leap = min((leap * (leap > allowed) + slack) * trust / (reading.step + slack), FAR)
        reading.stuck = 0.0 if one_sided or support < 0 else stuck.surprise(series, tuning)
        reading.seasonal = missed != 0 or (known and series.forecast == Forecast.SEASON.value)
    jump = min(abs(error - series.recent_error), tuning.clip * jump_unit)
    if at.independent:
        views.advance(series, error, seen)
    if not learning:
        return

    # 5. Learning.
    series.rows += 1
    series.fractional |= value != np.floor(value)
    series.negative |= value < 0
    bursts.follow(series, raw if abs(raw) > tuning.burst * usual else 0.0, unit, at.now, at.gap, tuning)
    size = abs(unscheduled) / thinness
    routine_only = not outlying and abs(raw) > tuning.outlying * usual
    if not (scheduled or routine_only or outlying):
        learned = (within(unscheduled / unit, FAR), seen[1], seen[2], seen[3])
        tails.learn(series.tails, learned, tuning)
        if series.rows <= 2 * tails.BLOCK and abs(unscheduled) < tuning.job * usual:
            tails.learn(peers.tails, learned, tuning)
            tails.advance(peers.tails, 1, tuning)
    if series.rows <= tails.BLOCK and not series.rows % views.LONG:
        tails.borrow(series.tails, peers.tails, tuning)
    series.steps += (min(abs(step), FAR) - series.steps) / views.LONG
    if tails.advance(series.tails, reports, tuning) and not burst:
        if series.rows <= views.SHORT * tails.BLOCK and 0 < ABSURD * series.steps < series.scale:
            cell.count = 0
        young.lend_scale(peers, series.scale, series.rows)
        young.lend_value(peers, given, tuning)
    if outlying:
        forecast.hold(series, season, expected, raw, at.hold)
    elif not routine_only:
        series.held = max(series.held - at.hold, 0.0)
        forecast.learn(series, value, forecasts, floor, burst != 0, tuning)
        if known:
            forecast.learn_offset(series, season, value - forecasts[2] - recalled, floor, tuning)
        if not scheduled:
            scale.learn(series, min(size, usual / thinness), jump / thinness, lifted, least, tuning)
        if abs(support) > 0:
            series.support += (abs(support) - series.support) / (
                min(series.rows, tuning.mean_memory) if series.support else 1
            )
    fresh = min(at.gap / season.width, 1.0) / (views.SHORT + max(season.visits - 3 * season.slots, 0)) if known else 0.0
    tried = season.visits >= 3 * season.slots + max(season.slots, FIRST)
    chosen = series.forecast
    forecast.compare(series, value, forecasts, recalled, fresh, tried, floor, tuning)
    if series.forecast == Forecast.SEASON.value != chosen and 2 * series.losses[2] < series.losses[chosen]:
        scale.forget_hours(season)
    if series.season:
        relative = within(value - season.origin, FAR)
        season.total += relative
        season.errors += raw
        counts = not (outlying or routine_only) or (scheduled and series.forecast == Forecast.SEASON.value)
        relative_size = min(abs(raw) / thinness, tuning.clip * unit) / max(series.scale * by_level, least)
        season.sizes += relative_size if counts else hourly
        season.count += 1
        season.top, season.bottom = max(season.top, relative), min(season.bottom, relative)
        for _ in range(reports):
            if periods.probe(season, relative):
                periods.review(season, series, at.gap, at.local, tuning)
