"""Each field on its own, against the extremes of its own past; and fields that jump together."""

import math
from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Array, Floats, Singles, kernel
from detectors.scoring.tails import PRIOR, Tails
from detectors.series.views import VIEWS, Traits, View

# The narrowest that a view's range is taken to be, in spreads or usual steps: no wider than normal noise makes it.
LEAST_RANGES = {
    View.RESIDUAL: 3.0,
    View.VALUE: 3.0,
    View.STEP: 4.0,
    View.MEAN_RESIDUAL: 0.9,
    View.MEAN_VALUE: 0.9,
    View.RHYTHM: 0.6,
    View.VOLATILITY: 0.6,
    View.STUCK: 1.0,
}
STUCK_SLOPE = 2.5  # decades for each doubling of the longest run of equal values
BURSTY_CROWD = 1.0  # more decades for each tenfold of series, whose tails are less sure
CROWD = 5.0  # decades of a series' slack that each tenfold of fields takes away
CHANCES = 1.7  # decades of surprise that two sides of eight views find in a field of any row

# Independent draws obey the theory of extremes, and what lies far past a gap in their tail is no part of it.
# In a series the wide tail is mostly past incidents, so it gets less say; but bursts that return are its nature.
INDEPENDENT = {"slack": 0.0, "habit": 5, "stretch": 1.0}
SERIES = {"slack": 2.8, "habit": 3, "stretch": 4.0}
# Whoever watches a series asks first whether it has been this far before. A value further than ever is news, unless
# the series drifts there in small steps, as a random walk does. One far short of a recent incident is not.
LEAP, SLOW_LEAP, DISCOUNT = 1.9, 0.6, 4.0  # decades; a trend sets records too, in all but the residual and the step
ROUGH = 0.4  # spreads in the usual step of a series that does not drift
RHYTHM = {"habit": 5, "stretch": 0.8}  # a first weekend is no precedent: the rhythm has learned it since
CLIPPED_SLACK = 2.0  # for the means of independent draws, which are clipped and so have no heavy tail
MEAN_MARGIN = 0.2  # spreads, about one standard error of such a mean: it moves slowly, so its record lags

# A step counts against its field's usual largest step, plus this share of the field's range.
JUMP_FLOOR = 0.07
JUMP_CAP = 5.0  # times that; one field's leap must not make up for the other's shrug
JUMP_INDEX, JUMP_CHANCES = 4.0, 2.6  # decades for each tenfold of either step; and those that related fields explain


@dataclass
class Extremes:
    tails: Tails = field(default_factory=Tails.empty)
    usual_jumps: Singles = field(default_factory=lambda: np.zeros((2, 0), np.float32))  # step and floor, by field
    jump_surprise: float = 0.0
    crowding: float = 0.0  # decades of surprise that so many fields find in any row

    @property
    def n_fields(self) -> int:
        return int(self.usual_jumps.shape[1])

    @property
    def chances(self) -> float:
        return CHANCES + self.crowding

    def add_field(self) -> None:
        self.usual_jumps = np.c_[self.usual_jumps, np.full(2, np.inf, np.float32)]
        self.tails.widen(self.n_fields * VIEWS)

    def forget_field(self, j: int) -> None:
        self.tails.forget(slice(j * VIEWS, (j + 1) * VIEWS))

    def learn(self, views: Singles, lessons: Array, memory_rows: float) -> None:
        self.tails.learn(views.reshape(len(views), -1), lessons, memory_rows)

    def refit(self, traits: Traits, trusting: bool) -> None:
        priors = _priors(traits)
        bursty = int(np.count_nonzero(traits.dependent | traits.sparse))
        self.crowding = math.log10(self.n_fields) + BURSTY_CROWD * math.log10(max(bursty, 1))
        self.tails.refit(priors.ravel(), trusting)
        starts = self.tails.starts.reshape(2, self.n_fields, VIEWS)
        starts[:, traits.sparse, View.VOLATILITY] = np.inf
        # A category is only ever odd for being rare.
        starts[1, traits.category] = starts[0, traits.category, View.RHYTHM :] = starts[
            0, traits.category, View.STEP
        ] = np.inf
        # A field that seldom moves is in its longest run yet for much of the time, so only going far past it counts.
        stuck = self.tails.fits[0, View.STUCK :: VIEWS]
        stuck["record_surprise"], stuck["slope"], stuck["slack"] = 0, STUCK_SLOPE, np.inf
        starts[0, :, View.STUCK] += 1

        steps, values = (self.tails.fits[:, view::VIEWS] for view in (View.STEP, View.VALUE))
        ranges = np.maximum(values["record"].sum(axis=0), priors["least_range"][:, View.VALUE])
        self.usual_jumps[:] = (
            np.where(traits.dependent & ~traits.category, steps["start"].sum(axis=0) / 2, np.inf),
            JUMP_FLOOR * ranges,
        )
        self.jump_surprise = float(steps["start_surprise"].max())

    def limits(self, level: float) -> Floats:
        """The residuals (low and high, field) past which a row scores over `level`."""
        return self.tails.reach(level + self.chances, slice(View.RESIDUAL, None, VIEWS))

    def usual(self, j: int, view: View) -> tuple[float, float]:
        """The range that a view has kept to."""
        high, low = self.tails.fits["record"][:, j * VIEWS + view].tolist()
        return -low, high

    def surprises(self, views: Singles) -> Floats:
        """Of every view (row, field, view) on its own."""
        return self.tails.most_surprising(views.reshape(len(views), -1), self.n_fields * VIEWS).reshape(views.shape)

    def score(self, views: Singles) -> Floats:
        return self.tails.most_surprising(views.reshape(len(views), -1), 1)[:, 0] - self.chances

    def score_jumps(self, views: Singles) -> Floats:
        """Real incidents move several fields at once, often without any of them setting a record."""
        scores = np.zeros(len(views))
        if self.usual_jumps[0].min() < np.inf:
            _joint_jumps(views, self.usual_jumps, self.jump_surprise - JUMP_CHANCES, scores)
        return scores


def _priors(traits: Traits) -> Array:
    priors, bursty = np.zeros((len(traits.spreads), VIEWS), PRIOR), traits.dependent | traits.sparse
    for name in SERIES:
        priors[name] = np.where(bursty, SERIES[name], INDEPENDENT[name])[:, None]
    priors["slack"][bursty] -= CROWD * np.log10(len(priors))  # among many series, one is always having its day
    priors["slack"][~bursty, View.MEAN_RESIDUAL :] = CLIPPED_SLACK
    for name, value in RHYTHM.items():
        priors[name][:, View.RHYTHM] = value
    if traits.keys == 1:  # else the precedent is most likely another key's
        roughness = bursty * np.minimum(traits.steps / traits.spreads / ROUGH, 1)
        priors["leap"][:, : View.STUCK] = SLOW_LEAP * roughness[:, None]
        priors["leap"][:, [View.RESIDUAL, View.STEP]] = LEAP * roughness[:, None]
        priors["discount"][bursty, : View.STUCK] = DISCOUNT
    priors["habit"] += traits.keys - 1  # one key's incident is not another key's habit
    priors["least_range"] = np.outer(traits.spreads, [LEAST_RANGES[view] for view in View])
    for view in (View.STEP, View.VOLATILITY):
        priors["least_range"][:, view] = traits.steps * LEAST_RANGES[view]
    priors["least_range"][traits.dependent] *= 2  # a series has seldom shown its whole range yet
    priors["least_range"][traits.category, View.MEAN_RESIDUAL :] *= 2  # a few uncommon values in a row are chance
    # In a count that is mostly zero, one more than the record is no surprise.
    priors["margin"][:, : View.MEAN_RESIDUAL] = (
        traits.sparse * (traits.resolutions == 1) * np.minimum(traits.spreads, 1)
    )[:, None]
    priors["margin"][~bursty, View.MEAN_RESIDUAL : View.RHYTHM] = MEAN_MARGIN * traits.spreads[~bursty, None]
    return priors


@kernel
def _joint_jumps(views: Singles, usual: Singles, base: float, scores: Floats) -> None:
    for row in range(len(views)):
        first = second = 1.0
        for j in range(views.shape[1]):
            step = abs(views[row, j, View.STEP.value])
            if step > usual[0, j]:
                ratio = min((step + usual[1, j]) / (usual[0, j] + usual[1, j]), JUMP_CAP)
                first, second = max(first, ratio), max(second, min(first, ratio))
        if second > 1:
            scores[row] = base + JUMP_INDEX * np.log10(first * second)
