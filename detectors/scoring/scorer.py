"""One score for a row, from all the detectors."""

from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from detectors.arrays import Array, Flags, Floats, Singles, kernel
from detectors.options import Options
from detectors.scoring.ensemble import MOST_RANK, Ensemble
from detectors.scoring.extremes import Extremes
from detectors.series.views import Seen, Traits, View

GRAIN = 0.5  # of a field's resolution: the least that counts as one standard deviation
LINEAR = 16.0  # decades past which a score grows only as a logarithm, so that absurd values stay readable


class Scores(NamedTuple):
    total: Floats  # (row)
    votes: dict[str, Floats]  # each detector's surprise, which may be negative
    fitted: Singles  # (row, detector): the fitted detectors' own scores, and last their combined one


@dataclass
class Scorer:
    """Scores are surprises in decades, so they compare across fields, keys, detectors and retrains."""

    ensemble: Ensemble
    extremes: Extremes = field(default_factory=Extremes)
    on_residuals: Flags = field(default_factory=lambda: np.zeros(0, np.bool_))  # of the fields at the last retrain

    @classmethod
    def new(cls, options: Options) -> Self:
        return cls(Ensemble(options))

    def retrain(self, values: Floats, residuals: Floats, traits: Traits, seed: int, *, drifted: bool) -> None:
        """The fitted detectors see residuals where baselines predict a field, and else its plain values."""
        afresh = drifted or not np.array_equal(traits.predictable, self.on_residuals)
        if not np.array_equal(traits.predictable[: len(self.on_residuals)], self.on_residuals):
            self.ensemble.forget()
        self.on_residuals = traits.predictable
        if self.ensemble.options.fitted:
            # A residual in a key's own spreads has a known resolution only where that is what the spread is.
            in_spreads = traits.predictable & self.ensemble.options.keyed
            grain = GRAIN * np.where(in_spreads, traits.category | traits.sparse, traits.resolutions)
            self.ensemble.retrain(np.where(traits.predictable, residuals, values), grain, seed, afresh=afresh)

    def forget_field(self, j: int) -> None:
        self.extremes.forget_field(j)
        self.ensemble.forget()

    def refit(self, traits: Traits, *, trusting: bool) -> None:
        self.extremes.refit(traits, trusting)
        if self.ensemble.training:
            self.ensemble.refit(traits, trusting)

    def learn(self, seen: Seen, scores: Scores | None, lessons: Array, memory_rows: float) -> None:
        self.extremes.learn(seen.views, lessons, memory_rows)
        if scores and self.ensemble.training:
            self.ensemble.learn(scores.fitted, lessons, memory_rows)

    def features(self, seen: Seen) -> Floats:
        """(row, field), stored a column at a time, as the detectors read them."""
        columns = np.empty((len(self.on_residuals), len(seen.values)))
        _choose(seen.views, seen.values, self.on_residuals, columns)
        return columns.T

    def score(self, seen: Seen, *, mild: bool = False) -> Scores:
        """One convinced detector is enough, unless more must agree. `mild` also grades votes short of a record."""
        options, ensemble = self.ensemble.options, self.ensemble
        series = {"extremes": self.extremes.score, "jumps": self.extremes.score_jumps}
        votes = {name: score(seen.views) for name, score in series.items() if name in options.detectors}
        total, fitted = np.zeros(len(seen.views)), np.zeros((len(seen.views), 0), np.float32)
        if ensemble.training:
            total, surprises, fitted = ensemble.score(self.features(seen), mild=mild or options.agree > 1)
            votes |= zip(options.fitted, surprises.T, strict=True)
        if options.agree > 1:
            total = np.maximum(np.sort(list(votes.values()), axis=0)[-options.agree], 0)
        else:
            highest = reduce(np.maximum, votes.values(), total)
            total = np.where(highest > (MOST_RANK if ensemble.training else 0), highest, total)
        return Scores(readable(total), votes, fitted)


@kernel
def _choose(views: Singles, values: Floats, on_residuals: Flags, columns: Floats) -> None:
    for start in range(0, len(values), 64):
        for j in range(len(columns)):
            for row in range(start, min(start + 64, len(values))):
                columns[j, row] = views[row, j, View.RESIDUAL.value] if on_residuals[j] else values[row, j]


def readable(scores: Floats) -> Floats:
    far = scores > LINEAR
    if far.any():
        scores[far] = LINEAR + 4 * np.log1p((scores[far] - LINEAR) / 4)
    return scores
