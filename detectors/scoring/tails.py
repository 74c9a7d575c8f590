"""How surprising a value is, held against the extremes of its own past.

History is cut into blocks, and only each block's highest and lowest value is kept. Blocks merge in
pairs as history grows, so a few numbers cover weeks, and a burst counts once.

Surprise is in decades: 6 means that one ordinary row in a million would be this far out.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from detectors.arrays import Array, Floats, Record, Singles, inlined, kernel, widened
from detectors.incidents import Lesson

BLOCKS = 128
LEAST_BLOCKS = 32  # before which a series is still warming up
RECORD = 2  # the second highest block stands for the record, so that one freak teaches nothing
DECADES_PER_RANGE = 10.0  # past the record; about what a normal distribution's tail gives
MEAN_EXCESS = 0.48  # decades by which the upper half of the blocks is rarer than the median block, on average
HEAVY, LIGHT = 1.4, 2.6  # decades for each e-fold of distance, in a lognormal's tail and in a normal's
SHAPE_KNOWN = 3.7  # decades of history; a shorter one shows more of the bulk than of the tail, which looks too heavy
CEILING = 0.3  # ranges past the record, from which a value in an incident is the incident itself
PRECEDENT = 8.0  # ranges past the record, up to which the furthest block is a precedent and not an absurd value
LEAP_SLOPE = 4.0  # times the usual slope, at which a value past the precedent earns its leap
LIGHT_LEAP = 0.6  # the part of a leap that a light tail gets, whose odds the usual slope already gives
DISCOUNT_SLOPE = 8.0  # decades for each tenfold that a value falls short of the precedent

# How a series is to be fitted. A block that lies over `stretch` ranges past the `habit` highest is
# taken for an incident, and sets no record. Only a `graded` series is surprising short of its record.
# `margin` is added to the record, and `slack` is explained at `surprise`. So many decades are
# added to a value that `leap`s past the precedent, and at most `discount` taken from one far short of it.
PRIOR = np.dtype(
    [(name, "f8") for name in ("least_range", "slack", "habit", "stretch", "graded", "margin", "leap", "discount")]
)
# The lower tail is fitted as the upper tail of the negated values.
FIT = np.dtype(
    [(name, "f8") for name in ("centre", "start", "start_surprise", "record", "record_surprise")]
    + [(name, "f8") for name in ("slope", "index", "bend", "slack", "precedent", "leap", "discount")]
)
RING = np.dtype([(name, "i8") for name in ("doublings", "filled", "rows", "opening")])


@dataclass
class Tails:
    """Both tails of many series that advance together. Learning shows only after `refit`."""

    extremes: Singles  # (block, side, series)
    fits: Array  # (side, series)
    starts: Singles  # (side, series): from where a value is surprising at all; laid out for a quick look at a row
    ceilings: Singles  # (side, series)
    ring: Array = field(default_factory=lambda: np.zeros(1, RING))

    @classmethod
    def empty(cls) -> Self:
        nothing = np.zeros((2, 0), np.float32)
        return cls(np.zeros((BLOCKS, 2, 0), np.float32), np.zeros((2, 0), FIT), nothing, nothing)

    @property
    def rows(self) -> int:
        """In the full blocks."""
        return int(self.ring["filled"][0] << self.ring["doublings"][0])

    def widen(self, series: int) -> None:
        self.extremes = widened(self.extremes, series, axis=2, fill=-np.inf)
        self.starts, self.ceilings = (widened(a, series, axis=1, fill=np.inf) for a in (self.starts, self.ceilings))
        self.fits = widened(self.fits, series, axis=1)  # not read while its start is infinite

    def forget(self, series: slice) -> None:
        self.extremes[:, :, series], self.starts[:, series] = -np.inf, np.inf

    def learn(self, rows: Singles, lessons: Array, memory_rows: float) -> None:
        """Learn `rows` (row, series), and forget what is older than `memory_rows`."""
        _learn(rows, lessons, memory_rows / BLOCKS, self.ceilings, self.extremes, self.ring)

    def refit(self, priors: Array, trusting: bool) -> None:
        """When `trusting`, no block is taken for an incident."""
        if trusting:
            priors["habit"] = RECORD
        negated = np.negative(self.extremes.transpose(1, 2, 0), order="C")
        negated.sort(axis=2)
        _fit(negated, 1 << int(self.ring["doublings"][0]), priors, self.fits, self.starts, self.ceilings)

    def reach(self, level: float, series: slice) -> Floats:
        """The lowest and highest value (side, series) whose surprise stays under `level`, precedents aside."""
        fit = self.fits[:, series]
        beyond = np.maximum(min(level, 100.0) - fit["record_surprise"], 0)
        growth = (1 + fit["bend"] * np.maximum(beyond - fit["slack"], 0) / fit["index"]) ** (1 / fit["bend"])
        shaped = fit["centre"] + (fit["record"] - fit["centre"]) * growth
        reach: Floats = np.maximum(fit["record"] + beyond / fit["slope"], shaped)[::-1] * ((-1,), (1,))
        return reach

    def most_surprising(self, rows: Singles, groups: int, sides: int = 2) -> Floats:
        """For each row and each of `groups` equal runs of series, the greatest surprise. It is 0 short of the tail."""
        most = np.zeros((len(rows), groups))
        _most_surprising(rows, self.starts, self.fits, sides, most)
        return most


@inlined
def surprise(value: float, fit: Record) -> float:
    """Of a value above `fit.start`.

    Past the record it rises in step with the series' whole range, as under a light tail. But it stays
    within `slack` of what the tail's own shape says, which for a heavy tail is a power law.
    """
    if value <= fit.record:
        part = (value - fit.start) / (fit.record - fit.start) if value > fit.start else 0.0
        return float(fit.start_surprise + part * (fit.record_surprise - fit.start_surprise))
    shaped = fit.index * (((value - fit.centre) / (fit.record - fit.centre)) ** fit.bend - 1) / fit.bend
    linear = fit.slope * (value - fit.record)
    if value > fit.precedent:
        linear += min(LEAP_SLOPE * fit.slope * (value - fit.precedent), fit.leap)
    elif fit.discount:
        short = np.log10((fit.precedent - fit.centre) / (value - fit.centre))
        linear = max(linear - min(DISCOUNT_SLOPE * short, fit.discount), 0)
    return float(fit.record_surprise + min(linear, max(shaped + fit.slack, 0)))


@kernel
def _most_surprising(rows: Singles, starts: Singles, fits: Array, sides: int, most: Floats) -> None:
    run = rows.shape[1] // most.shape[1]
    for row in range(len(rows)):
        outside = False
        for i in range(rows.shape[1]):
            outside |= (rows[row, i] > starts[0, i]) | (-rows[row, i] > starts[1, i])
        if outside:
            for side in range(sides):
                for i in range(rows.shape[1]):
                    value = -rows[row, i] if side else rows[row, i]
                    if value > starts[side, i]:
                        most[row, i // run] = max(most[row, i // run], surprise(value, fits[side, i]))


@kernel
def _learn(rows: Singles, lessons: Array, longest: float, ceilings: Singles, extremes: Singles, rings: Array) -> None:
    ring = rings[0]
    highs, lows = extremes[ring.filled, 0], extremes[ring.filled, 1]
    for row in range(len(rows)):
        # Excess goes into the block in which the latest incident opened, so one counts once however long it lasts.
        ring.opening = ring.filled if lessons[row] == Lesson.OPENING.value else ring.opening
        if lessons[row] == Lesson.ORDINARY.value:
            for i in range(len(highs)):
                value = rows[row, i]
                highs[i] = value if value > highs[i] else highs[i]
                lows[i] = -value if -value > lows[i] else lows[i]
        else:
            for i in range(len(highs)):
                value = rows[row, i]
                if value == value:
                    block = ring.filled if -ceilings[1, i] <= value <= ceilings[0, i] else ring.opening
                    extremes[block, 0, i] = max(extremes[block, 0, i], value)
                    extremes[block, 1, i] = max(extremes[block, 1, i], -value)
        ring.rows += 1
        if ring.rows == 1 << ring.doublings:
            ring.filled, ring.rows = ring.filled + 1, 0
            if ring.filled == BLOCKS:
                _make_room(ring, extremes, 1 << ring.doublings < longest)
            highs, lows = extremes[ring.filled, 0], extremes[ring.filled, 1]


@inlined
def _make_room(ring: Record, extremes: Singles, merge: bool) -> None:
    """Merge the blocks in pairs, or else drop the oldest."""
    ring.filled, ring.doublings = BLOCKS // 2 if merge else BLOCKS - 1, ring.doublings + merge
    ring.opening = ring.opening // 2 if merge else max(ring.opening - 1, 0)
    for block in range(BLOCKS):
        one, other = (2 * block, 2 * block + 1) if merge else (block + 1, block + 1)
        for side in range(2):
            for i in range(extremes.shape[2]):
                kept = max(extremes[one, side, i], extremes[other, side, i]) if block < ring.filled else -np.inf
                extremes[block, side, i] = kept


@kernel
def _fit(negated: Singles, block_rows: int, priors: Array, fits: Array, starts: Singles, ceilings: Singles) -> None:
    """`negated` (side, series, block) holds the blocks' extremes in order, the furthest out first."""
    for i in range(len(priors)):
        prior, blocks = priors[i], 0
        while blocks < BLOCKS and negated[0, i, blocks] < np.inf:
            blocks += 1
        middle, habit = blocks // 2, min(int(prior.habit), blocks // 4) - 1
        stretch = prior.stretch * max(-negated[0, i, habit] - negated[1, i, habit], prior.least_range)
        for side in range(2):
            incidents = 0
            while incidents < habit and negated[side, i, incidents] < negated[side, i, habit] - stretch:
                incidents += 1
            fits[side, i].record = -negated[side, i, max(incidents, RECORD - 1)]
        width = max(fits[0, i].record + fits[1, i].record, prior.least_range)
        for side in range(2):
            fit = fits[side, i]
            if blocks < LEAST_BLOCKS:
                fit.start, fit.record, fit.slope, fit.index, fit.bend = np.inf, np.inf, 1.0, 1.0, 1.0
            else:
                # Half of the blocks hold a value past the median block, which one row in so many therefore passes.
                fit.start, fit.start_surprise = -negated[side, i, middle], np.log10(block_rows / np.log(2))
                fit.record_surprise = np.log10(blocks * block_rows / RECORD)
                fit.centre = min((fit.start + negated[1 - side, i, middle]) / 2, fit.start - prior.least_range / 2)
                fit.slope, fit.slack = DECADES_PER_RANGE / width, prior.slack
                fit.slack += max(SHAPE_KNOWN - fit.record_surprise, 0.0)
                _shape(fit, negated[side, i], middle)
                fit.record += prior.margin
                fit.leap, fit.discount = prior.leap * (1 - (1 - LIGHT_LEAP) * fit.bend), prior.discount
                fit.precedent = fit.record
                for block in range(habit, -1, -1):
                    if fit.record < -negated[side, i, block] <= fit.record + PRECEDENT * width:
                        fit.precedent = -negated[side, i, block]
            starts[side, i], ceilings[side, i] = fit.start if prior.graded else fit.record, fit.record + CEILING * width


@inlined
def _shape(fit: Record, negated: Singles, peaks: int) -> None:
    """A power law, by Hill's estimator over the upper half of the blocks, bent if it is steep."""
    logs = 0.0
    for peak in range(peaks):
        logs += np.log((min(-negated[peak], fit.record) - fit.centre) / (fit.start - fit.centre))
    index = MEAN_EXCESS / (min(logs / peaks, 10.0) if logs > 0.1 * peaks else 0.1)
    fit.bend = min(max((index - HEAVY) / (LIGHT - HEAVY), 0.02), 1.0)
    fit.index = index * ((fit.record - fit.centre) / (fit.start - fit.centre)) ** fit.bend
