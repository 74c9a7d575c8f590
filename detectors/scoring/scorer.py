"""One score for a row, from the votes of the chosen detectors."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, Record, Singles, inlined, kernel
from detectors.baseline.baselines import Baselines
from detectors.baseline.state import Kind
from detectors.calibration.tails import BLOCK
from detectors.models.training import CORE_ROWS
from detectors.options import ModelSettings
from detectors.rows import Rows
from detectors.scoring import values, voters
from detectors.scoring.rows import COLUMN, choose_columns, features
from detectors.scoring.voters import Material
from detectors.tuning import Tuning
from detectors.window import Sample

LINEAR = 16.0  # decades past which a score grows only as a logarithm, so that absurd values stay readable


class Scores(NamedTuple):
    total: Floats  # (row)
    parts: Singles  # (row, 1 + field): the score of the fields together, then of each value. None is above the total
    votes: Floats  # (detector, row)
    joint: Array  # (row, detector): READINGs of the raw scores


@dataclass
class Scorer:
    """Scores are surprises in decades, so they compare across fields, keys, detectors and retrains.

    A detector's raw score of a row is itself a series of that key, so the same baseline and tail make it a surprise.
    """

    settings: ModelSettings
    tuning: Tuning
    baselines: Baselines = field(default_factory=Baselines)  # a field for each fitted detector
    material: Material | None = None

    def __post_init__(self) -> None:
        self.voters = [
            voters.train(name, self.material, self.settings, self.tuning) for name in self.settings.detectors
        ]
        for _ in self.settings.fitted[self.baselines.n_fields :]:
            self.baselines.add_field(Kind.SCORE)
        fitted = {name: column for column, name in enumerate(self.settings.fitted)}
        self._columns = [fitted.get(name, -1) for name in self.settings.detectors]

    def retrain(self, sample: Sample, seed: int) -> None:
        columns = choose_columns(sample, self.tuning) if len(sample.values) >= BLOCK else np.zeros(0, COLUMN)
        rows = features(columns, sample.values, sample.residuals, self.tuning)
        self.material = Material(columns, rows, sample.views, seed)
        self.__post_init__()

    def score(self, rows: Rows, readings: Array, frozen: bool) -> Scores:
        raw, ranks = self._of_rows(readings)
        joint, _ = self.baselines.observe(replace(rows, counts=None), raw, frozen, self.tuning)
        return self._combined(readings, ranks, joint, joint["surprises"][:, :, 0])

    def rescore(self, readings: Array, joint: Array) -> Floats:
        """The totals of rows from which fields were taken out. A joint surprise shrinks as its raw score does."""
        raw, ranks = self._of_rows(readings)
        with np.errstate(invalid="ignore", divide="ignore"):
            kept = np.nan_to_num((raw - joint["expected"]) / (joint["value"] - joint["expected"])).clip(0, 1)
        return self._combined(readings, ranks, joint, kept * joint["surprises"][:, :, 0]).total

    def _of_rows(self, readings: Array) -> tuple[Floats, Floats]:
        """Raw scores (row, fitted detector), and ranks (detector, row)."""
        raw, ranks = (
            np.full((len(readings), self.baselines.n_fields), np.nan),
            np.zeros((len(self.voters), len(readings))),
        )
        for i, (voter, column) in enumerate(zip(self.voters, self._columns, strict=True)):
            if voter.of_rows:
                raw[:, column], order = voter.of_rows(readings)
                ranks[i] = voter.rank(order, self.tuning.most_rank)
        return raw, ranks

    def _combined(self, readings: Array, votes: Floats, joint: Array, together: Array) -> Scores:
        parts, nothing = (
            np.zeros((len(readings), 1 + readings.shape[1]), np.float32),
            np.zeros((len(readings), 0), np.float32),
        )
        ranked = any(voter.of_rows for voter in self.voters)
        # A joint surprise counts in full once the window can show what combinations are usual.
        trust = min(len(self.material.rows) / min(CORE_ROWS, self.settings.train_rows), 1.0) if self.material else 0.0
        for voter, column, vote in zip(self.voters, self._columns, votes, strict=True):
            own = voter.of_values(readings) if voter.of_values else nothing
            jointly = np.zeros(len(readings))
            if voter.of_rows:
                jointly += trust * together[:, column] * (joint["value"][:, column] > voter.record)
            _vote(jointly, own, readings, self.tuning.packed, ranked, vote, parts)
        if self.settings.agree == 1:
            return Scores(votes.max(axis=0), parts, votes, joint)
        total = np.sort(votes, axis=0)[-self.settings.agree]
        return Scores(total, np.minimum(parts, total[:, None].astype(np.float32)), votes, joint)


@kernel
def _vote(
    together: Floats, own: Singles, readings: Array, tunings: Array, ranked: bool, votes: Floats, parts: Singles
) -> None:
    """`votes` come as ranks among the training rows. A joint surprise is corrected for the fields, as a value's is."""
    tuning = tunings[0]
    for row in range(len(votes)):
        rank, joint = votes[row], together[row]
        if joint > tuning.most_rank:
            judged, bursty = values.crowd(readings, row, tuning)
            joint -= np.log10(np.sqrt(max(judged, 1)) * (1 + bursty))
        vote = _over_rank(joint, rank, ranked, tuning)
        parts[row, 0] = max(parts[row, 0], vote)
        for j in range(own.shape[1]):
            if own[row, j] > tuning.most_rank * ranked:
                part = _over_rank(own[row, j], rank, ranked, tuning)
                vote, parts[row, 1 + j] = max(vote, part), max(parts[row, 1 + j], part)
        votes[row] = vote


@inlined
def _over_rank(surprise: float, rank: float, ranked: bool, tuning: Record) -> float:
    """Ranks order ordinary rows best. A surprise takes over between `most_rank` and the least threshold."""
    share = (surprise - tuning.most_rank) / (tuning.least_threshold - tuning.most_rank) if ranked else 1.0
    score = rank + min(max(share, 0.0), 1.0) ** 2 * max(surprise - rank, 0.0)
    return float(np.float32(score if score <= LINEAR else LINEAR + 4 * np.log1p((score - LINEAR) / 4)))
