"""Carries the model of release 0.1.0 over to the present one.

Each series keeps its level, trend, spread, weekly profile and running total, and each category its counts. The tails
were shared by all keys and have no successor, so each series starts from a wide normal one, as a young series does.
"""

import numpy as np

from detectors.arrays import DAY, HOUR, Array, Floats
from detectors.baseline import counters, seasonality
from detectors.baseline.baselines import Baselines
from detectors.baseline.categories import Rarity
from detectors.baseline.state import CYCLES, FIRST, Forecast
from detectors.baseline.views import NOISE, VIEWS
from detectors.calibration import tails
from detectors.calibration.threshold import Threshold
from detectors.incidents.outliers import Incidents
from detectors.model import WARM_UP, Model
from detectors.options import ModelSettings
from detectors.stages import Stages
from stream.state.members import Plain

SIGMAS = NOISE[0]  # a spread was a standard deviation, and a scale is a mean absolute error
WIDER = 1.1  # than a normal tail, until the series has shown its own
MOST_ROWS = tails.BLOCK  # that what was learned counts for
WEEK_HOURS = 7 * 24


def upgraded(old: Plain) -> Model:
    """Its detectors are stand-ins: a restore takes them from the settings."""
    threshold = Threshold(
        **{name: old["threshold"][name] for name in ("budget", "partitions", "contamination", "fixed")}
    )
    ring, before = old["window"]["ring"], old["baselines"]
    model = Model.new(ModelSettings(detectors=("extremes",), train_rows=ring.shape[1]), threshold)
    model.stages, model.retrains, model.trained_time = Stages(**old["stages"]), old["retrains"], old["trained_time"]
    for j in range(len(before["peers"])):
        model.add_field(category=j in old["rarities"])
    model.rarities = {j: Rarity(**rarity) for j, rarity in old["rarities"].items()}
    model.make_room(len(before["keys"]), len(before["keys"]))

    window = old["window"]
    values, _, errors = ring.take(
        np.arange(max(window["oldest"], window["added"] - ring.shape[1]), window["added"]), 1, mode="wrap"
    )
    sizes = np.nansum(abs(errors), axis=0) / np.maximum(np.count_nonzero(errors == errors, axis=0), 1)
    scales = before["cells"]["spread"] / SIGMAS
    # The spread was about the level. Where a rhythm was used, the window's errors show what it left.
    scales = np.where(
        before["peers"]["rhythmic"] > 0, sizes * (before["cells"]["spread"] if before["keyed"] else 1), scales
    )
    _carry_series(before, scales, old["bands"][2] < 0, model.baselines)
    _carry_seasons(before, model.baselines)
    _carry_incidents(old["incidents"], model.incidents)
    _carry_window(values, errors / np.where(sizes > 0, sizes, np.inf), scales, model)
    if model.position >= WARM_UP:
        threshold.adapt(model.stages.gap, model.tuning, drifting=False)
    if old["frozen"]:
        model.frozen, model.drift = True, None
    return model


def _start_tails(records: Array) -> None:
    records["deciles"], records["extremes"] = (
        WIDER * q * np.array(NOISE) for q in (tails.NORMAL_DECILE, tails.NORMAL_EXTREME)
    )
    records["blocks"] = 1


def _carry_series(old: Plain, scales: Floats, negative: Array, new: Baselines) -> None:
    keys, cells, peers = old["keys"], old["cells"], old["peers"]
    for name, value in {
        "time": keys["time"],
        "learned": keys["time"],
        "rows": keys["rows"],
        "gap": keys["gap"],
    }.items():
        new.sources[name] = value
    new.sources["age"] = keys["rows"] * keys["gap"]

    last = cells["last"].copy()
    for j, total in old["totals"].items():
        known = total["last"][: len(last)]
        last[:, j] = np.nan
        last[: len(known), j] = np.where(known[:, 1] > 0, known[:, 0], np.nan)
        new.cells["counter"][:, j], new.peers["counters"][:, j] = True, 1
    grown = cells["rows"] >= FIRST
    new.cells["rising"] = grown * np.where(new.cells["counter"], counters.MOST, -counters.FALL)
    new.cells["count"] = np.where(new.cells["counter"] & ~grown, 0, np.minimum(cells["rows"], FIRST))
    for i in range(FIRST):  # values that have a young series' level and spread
        new.cells["first"][:, :, i] = cells["level"] + (-1) ** i * scales * (cells["rows"] > 1)

    numbers = new.series.offer(int(grown.sum()))
    new.series.take(len(numbers))
    new.cells["series"][grown] = numbers
    series, (slots, fields), cell = new.series.records[1 : new.series.end], np.nonzero(grown), cells[grown]
    moving = np.minimum((peers["ups"] + peers["downs"]) / np.maximum(peers["rows"], 1), 1)[fields] * (
        cell["spread"] > 0
    )
    members = {
        "last": last[grown],
        "time": keys["time"][slots],
        "burst_time": keys["time"][slots],
        "mean": cell["anchor"],
        "level": cell["level"],
        "trend": cell["trend"],
        "rows": np.minimum(cell["rows"], MOST_ROWS),
        "scale": scales[grown],
        "jump_scale": scales[grown],
        "losses": cell["spread"][:, None] / SIGMAS,
        "forecast": np.where(abs(cell["level"] - cell["anchor"]) > scales[grown], Forecast.LEVEL, Forecast.MEAN),
        "moving": moving,
        "grain": scales[grown] / tails.BLOCK,
        "run": cell["run"],
        "longest_run": np.maximum(cell["run"], FIRST * (1 - moving) / np.maximum(moving, 1 / MOST_ROWS)),
        "fractional": peers["fractions"][fields] > 0,
        "negative": negative[fields],
    }
    for name, value in members.items():
        series[name] = value
    _start_tails(series["tails"])

    lent = new.peers[0]
    lent["values"], lent["fractional"], lent["negative"] = peers["rows"], peers["fractions"] > 0, negative
    _start_tails(lent["young"])
    _start_tails(lent["tails"])
    for j in np.flatnonzero(peers["rows"]):
        levels, logs = cells["level"][cells["rows"][:, j] > 0, j], np.log(scales[scales[:, j] > 0, j])
        reach = tails.NORMAL_EXTREME * peers["within"][j]
        lent["low"][j], lent["high"][j] = (
            levels.min(initial=peers["level"][j]) - reach,
            levels.max(initial=peers["level"][j]) + reach,
        )
        if len(logs):
            lent["scales"][j], lent["log_scale"][j], lent["log_variance"][j] = (
                min(FIRST * len(logs), MOST_ROWS),
                logs.mean(),
                logs.var(),
            )


def _carry_seasons(old: Plain, new: Baselines) -> None:
    """A week of hourly means becomes seven cycles of a day."""
    slots, fields = np.nonzero((old["keys"]["rhythm"] > 0)[:, None] & (new.cells["series"] > 0))
    numbers = new.seasons.offer(len(slots))
    new.seasons.take(len(numbers))
    for slot, j, number in zip(slots, fields, numbers, strict=True):
        key, season, series = (
            old["keys"][slot],
            new.seasons.records[number],
            new.series.records[new.cells["series"][slot, j]],
        )
        week = old["weeks"][key["rhythm"], j]
        seasonality.start(season, DAY, max(float(key["gap"]), 1e-3), key["half_hour"] * HOUR / 2, float(week["origin"]))
        season["slot"], season["stride"], season["offset"], series["season"] = 0, 1, week["offset"], number
        count = int(season["slots"])
        hours = (
            (np.arange(CYCLES * count) + 0.5) * season["width"] + min(key["gap"], HOUR) / 2 - season["phase"]
        ) / HOUR
        means = np.interp(
            hours,
            np.arange(WEEK_HOURS) + 0.5,
            (week["hours"].astype(np.uint32) << 16).view(np.float32),
            period=WEEK_HOURS,
        )
        packed = (means.astype(np.float32).view(np.uint32) + 0x8000) >> 16
        season["means"][: len(hours)] = np.where(means == means, packed, seasonality.UNKNOWN)
        days, hour = np.divmod(hours.astype(np.int64) % WEEK_HOURS, 24)
        season["proven"][:count] = ((week["proven"][days] >> hour & 1) << days).reshape(CYCLES, count).sum(axis=0)
        if old["peers"]["rhythmic"][j]:
            series["forecast"], series["losses"][Forecast.SEASON] = Forecast.SEASON, series["scale"]


def _carry_incidents(old: Plain, new: Incidents) -> None:
    """An incident was known by its key's slot, which becomes its number. All the key's series are in it."""
    slots, places = old["open"], np.arange(1, 1 + len(old["open"]))
    new.records = np.zeros(1 + len(slots), new.records.dtype)
    for name in ("expires", "worse", "held", "calm"):
        new.records[name][1:] = old["keys"][name][slots]
    for name, value in {"number": slots, "slot": slots, "source": slots, "open": True}.items():
        new.records[name][1:] = value
    new.keys["first"][slots], new.members[slots] = places, 1 + slots[:, None]
    new.counts[0] = len(new.keys), len(new.records), 0, old["next_sweep"]


def _carry_window(values: Floats, residuals: Floats, scales: Floats, model: Model) -> None:
    """The other views were not kept. Each is given the residual's surprises, from other rows."""
    window, count = model.window, len(values)
    if values.size:
        typical = np.array([np.median(column[column > 0]) if column.any() else 0.0 for column in scales.T])
        window.fields[:, :count], window.added = (values, residuals * typical, residuals), count
        surprises = np.nan_to_num(abs(residuals[np.arange(count), np.arange(count) % values.shape[1]]))
        for view in range(VIEWS):
            window.views[:count, view] = np.roll(surprises, view) * tails.AT_EXTREME / (tails.NORMAL_EXTREME * SIGMAS)
        window.views_added = count
        model.scorer.retrain(window.sample(), model.position)
