"""What the baselines store, and what they report of each value.

A source is a key, or a metric with its tags. Each of its fields is a series, which costs a CELL at first, a SERIES
from its tenth value, and a SEASON once it reports regularly. Row 0 of those two tables stands for none.
"""

from enum import IntEnum

import numpy as np

from detectors.baseline.views import VIEWS
from detectors.calibration.tails import TAILS

FIRST = 10  # values that a young series keeps
BURSTS = 4  # remembered for each side
SLOTS, CYCLES = 48, 7  # of a season
PROBE = 96  # samples in which a period is looked for


class Kind(IntEnum):
    NUMBER = 0  # each series finds out whether it is a gauge or a counter
    GAUGE = 1
    COUNTER = 2
    ESTIMATE = 3  # a gauge that is only known roughly, as a window's percentile is
    RARITY = 4  # of a category. From here on, only a high value is odd
    SCORE = 5  # of a fitted detector


class Forecast(IntEnum):
    MEAN = 0
    LEVEL = 1
    SEASON = 2


def _each(kind: str, *names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names]


SOURCE = np.dtype([*_each("f8", "time", "learned"), *_each("f4", "rows", "gap", "jitter", "age")], align=True)
CELL = np.dtype(
    [("first", "f8", FIRST), ("held", "f4"), ("series", "i4"), ("rising", "i2"), ("count", "i1"), ("counter", "?")],
    align=True,
)
SERIES = np.dtype(
    [
        *_each("f8", "last", "time", "mean", "level", "burst_time"),
        *_each("f4", "rows", "trend", "held", "shift", "top"),
        ("losses", "f4", len(Forecast)),
        *_each(
            "f4",
            "scale",
            "jump_scale",
            "level_noise",
            "support",
            "grain",
            "last_step",
            "steps",
            "moving",
            "run",
            "longest_run",
        ),
        *_each("f4", "recent_error", "short_mean", "long_mean", "burst", "precedent", "precedent_surprise"),
        ("routine", "f4", 2),
        ("bursts", "f4", (2, BURSTS)),
        ("tails", TAILS),
        ("season", "i4"),
        *_each("i1", "forecast", "calm"),
        *_each("?", "fractional", "negative", "outlying"),
    ],
    align=True,
)
SEASON = np.dtype(  # values are relative to `origin`; those of type u2 are bfloat16, except for the bits of `bursts`
    [
        *_each("f8", "origin", "period", "phase", "width"),
        ("slot", "i8"),
        *_each("f4", "total", "errors", "count", "top", "bottom", "visits", "offset", "probe_total"),
        *_each("f4", "recalled_low", "recalled_high", "scheduled_low", "scheduled_high", "noise_factor"),
        ("usual", "f4", 3),
        ("ranges", "f4", 2),
        ("means", "u2", CYCLES * SLOTS),
        *((name, "u2", SLOTS) for name in ("tops", "bottoms", "bursts")),
        ("noise", "u2", SLOTS // 2),
        ("probe", "u2", PROBE),
        *_each("i2", "probed", "stride"),
        ("sizes", "f4"),
        ("proven", "u1", SLOTS),
        ("onsets", "i1", SLOTS),
        *_each("i1", "slots", "failures", "onset"),
        ("burst", "?"),
    ],
    align=True,
)
PEERS = np.dtype(  # of one field over a group of sources
    [
        *_each("f8", "values", "low", "high", "scales", "log_scale", "log_variance", "counters"),
        ("young", TAILS),
        ("tails", TAILS),
        ("kind", "i1"),
        *_each("?", "fractional", "negative"),
    ],
    align=True,
)
READING = np.dtype(  # `residual` is NaN where there is nothing to judge: a missing value, or a constant series
    [
        *_each("f8", "value", "expected", "level"),  # `value` is a counter's increase; `level` leaves the season out
        ("plain", "f8"),  # the value less what a schedule explains
        *_each("f4", "below", "above"),  # the usual range around `expected`
        *_each("f4", "scale", "residual", "jump"),  # the last two are in scales
        *_each("f4", "recent", "step"),  # the mean of the last few errors, and the usual largest jump from it
        ("surprises", "f4", VIEWS),
        *_each("f4", "stuck", "weight", "leap", "precedent"),
        *_each("?", "seasonal", "counter", "independent"),
    ],
    align=True,
)
