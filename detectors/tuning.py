"""The numbers that shape detection, each with its unit and its reason. Users set none of them."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from detectors.arrays import DAY, HOUR, Array


@dataclass(frozen=True)
class Tuning:
    """A *scale* is a series' mean absolute error. Its *usual extreme* is the median largest error of 64 values."""

    # Forecast and scale
    level_memory: float = 64  # values; long enough that a shift shows in the running means before it is followed
    scale_memory: float = 1024  # values; the scale is then known to about 3%
    mean_memory: float = 4096  # values; the constant forecast should not follow a daily cycle
    clip: float = 6.0  # scales; the most that one error counts for in a forecast or a loss (a Huber estimate)
    switch_gain: float = 0.05  # share of the error that a level must save before it is used; a season, twice that
    resolution: float = 0.5  # of a series' smallest step; the least scale, so that one more count is no surprise
    grain: float = 0.02  # of its value; the step of a percentile, and of a series that has hardly ever moved
    level_noise_rate: float = 0.0002  # per value; step of the regression of the noise on the level
    hourly_doubt: float = 3.5  # standard errors by which an hour's noise must differ from the whole day's
    lasting: float = HOUR  # seconds; a value that stands for this long counts as a shift, and not as a spike
    winsor: float = 1.5  # scales; past this an error enters the means by its logarithm, so one spike is no shift

    # Routine bursts
    burst: float = 1.5  # usual extremes from which an error is a burst
    outlying: float = 6.0  # usual extremes from which a value is not learned
    burst_fade: float = DAY  # seconds; e-folding time of remembered bursts, so that only several a day add up
    routine_fade: float = 2.5 * DAY  # seconds; e-folding time of what they have made routine
    routine_margin: float = 1.6  # times the faded fourth largest burst; allows for that fading
    routine_spread: float = 0.2  # of the routine size; stands in for the usual extreme of a burst that exceeds it
    precedent_fade: float = 30 * DAY  # seconds; e-folding time of the largest burst so far
    burst_spacing: float = 1.5 * HOUR  # seconds, or 128 values if that is sooner; closer bursts are one incident
    job: float = 2.5  # usual extremes from which a burst can start a schedule; chance makes smaller ones coincide
    schedule_margin: float = 0.25  # of a scheduled burst's size; how much it may vary from day to day
    recall: float = 2.5  # usual extremes by which a time last week must have differed, to be allowed to again
    periodicity: float = 0.3  # of the variance; what a period may leave unexplained

    # Tails
    tail_memory: float = 48  # blocks of 64 values, for the usual extreme
    tail_step: float = 0.3  # e-folds; the most that one block pulls on it, so that incidents cannot inflate it
    tail_prior: float = 12  # blocks that the peers' tail counts for
    least_tail: float = 0.65  # of a normal tail's quantiles; the floor, as for a side on which a series has never moved
    least_index: float = 0.27  # e-folds of size for each decade of rarity; a little over a normal tail's at 1%
    most_index: float = 0.6  # likewise; Student's t with 4 degrees of freedom has 0.58
    jump_index: float = 1.35  # times the least index; a jump is one shock, where a residual may average many
    bend: float = 0.4  # Box-Cox power of the lightest tail; 0 is a power law, and 1 an exponential
    heavy_from: float = 0.72  # log(usual extreme / top decile) from which a tail is heavy; a normal's is 0.58
    heavy_gain: float = 2.7  # of the index, for each e-fold past that
    caution: float = 2.5  # a series of n values has its errors divided by 1 + caution / sqrt(n)
    young_caution: float = 6.0  # times the variance of a young series' log scale, which is added to it
    stuck_gain: float = 2.5  # decades for each doubling of the longest run of equal values
    category_resolution: float = 5.0  # halvings of frequency; one new category is no page, and a run of them is

    # The forests
    explained: float = 0.2  # share of a field's variation that baselines must explain for residuals to replace values
    trim: float = 0.005  # share of each end of a field that is clipped, so that one field cannot make a row joint
    most_rank: float = 3.0  # decades; a training window of thousands of rows can vouch for no more

    leap_slack: float = 0.12  # of a series' largest burst; added to its steps, so that only sizeable ones coincide
    large: float = 6.0  # decades of a burst's residual from which its field counts as bursty
    crowd: float = 5  # other bursty fields of a key, at which one field alone is half held to its precedent
    score_resolution: float = 0.7  # of a detector's mean raw score; its least scale, since chance can triple it
    company: float = 1.5  # the most that a residual's rank grows by for being far out among all keys too

    # Threshold
    default_interval: float = 30 * DAY  # seconds between false pages at the default threshold
    least_threshold: float = 4.5  # decades; on a slow stream the rate alone would page for mild values
    most_correction: float = 2.0  # decades; the most that counted incidents, or a key's pace, may correct a level by
    counted: float = 16  # incidents from which a count is trusted for a budget (25% error)

    # Incidents
    critical: float = 2.0  # times the threshold
    worse: float = 4.0  # times the opening score; most incidents double theirs within a few rows
    linger: float = 1.0  # decades under the threshold that keep an incident open, so that it does not flap
    together: float = 12  # reports within which a key's failing series share an incident
    calm_rows: float = 32  # an incident ends after so many calm rows and `calm_seconds`
    calm_seconds: float = 300.0
    hold_rows: float = 500  # a change is the new normal after so many rows and `hold_seconds`
    hold_seconds: float = HOUR
    slow_hold_rows: float = 12  # or, for a slow key, so many and a day. Its calm is half a day and a sixth of these

    # Drift
    drift_slack: float = 0.8  # standard deviations of the trees' score that the CUSUM test ignores
    drift_alarm: float = 16.0  # standard deviations that it must add up to

    @cached_property
    def packed(self) -> Array:
        """As one record, for kernels."""
        values = asdict(self)
        return np.array([tuple(values.values())], [(name, "f8") for name in values])


TUNING = Tuning()
