"""One partition's detector: baselines, scores, threshold and incidents, in the order that a row meets them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detectors.arrays import DAY, Array, Floats, Ints
from detectors.attribution import SUSPECTS, shapley_shares
from detectors.baselines import RESIDUAL, VALUE, Baselines, Seen
from detectors.categories import Rarity
from detectors.drift import DriftWatch
from detectors.incidents import Incidents
from detectors.scorer import Scorer
from detectors.threshold import Threshold
from detectors.window import Window

WARM_UP = 128  # rows before the first score
SHORTEST_STAGE, LONGEST_STAGE = 16, 4096  # a stage grows with history: what is learned in it matters ever less
RETRAIN_STAGES, RETRAIN_SECONDS = 8, DAY  # whichever comes first
WINDOW_ROWS = 4096
WINDOW_SAMPLE, DRIFT_SAMPLE = 128, 16  # rows taken from each stage
SETTLING_STAGES = 32  # after drift, until the window has been renewed
MEMORY_SECONDS = 28 * DAY
BAND = 2.5  # spreads either side of the expected value, for explanations


@dataclass
class Rows:
    elapsed: Floats  # (row): seconds of event time since the first row, never going back
    local: Floats  # (row): seconds since 1970 on the user's wall clock, for daily and weekly rhythm
    slots: Ints  # (row): the key, as a small number
    values: Floats  # (row, field): numbers, and the codes of categories; NaN where missing

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, part: slice) -> "Rows":
        return Rows(self.elapsed[part], self.local[part], self.slots[part], self.values[part])


@dataclass
class Verdicts:
    """On consecutive rows that one state of the model judged."""

    start: int
    scores: Floats  # NaN while warming up
    threshold: float
    turns: Array  # of incidents.TURN; rows count from `start`
    seen: Seen
    usual_codes: dict[int, Ints]
    drifted: bool = False  # found at the last of these rows


class Blame(NamedTuple):
    """For a category, `expected` is a code and the range is NaN."""

    field: int
    share: float
    expected: float
    low: float
    high: float


@dataclass
class Model:
    """Rows come in stages. Within a stage only baselines and incidents move; all else changes between
    stages, whose ends depend on the count of rows alone. So batching changes no result.
    """

    threshold: Threshold
    watch_drift: bool = True
    baselines: Baselines = field(default_factory=Baselines)
    rarities: dict[int, Rarity] = field(default_factory=dict)
    scorer: Scorer = field(default_factory=Scorer)
    incidents: Incidents = field(default_factory=Incidents)
    window: Window = field(default_factory=lambda: Window(np.zeros((WINDOW_ROWS, 0, 2))))
    drift: DriftWatch | None = None
    drift_sample: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    limits: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    n_fields: int = 0
    position: int = 0
    stage_rows: int = SHORTEST_STAGE
    stage_end: int = SHORTEST_STAGE
    stage_time: float = np.nan
    gap: float = 1.0  # the usual seconds between rows
    stages_untrained: int = 0
    stages_settling: int = 0
    trained_time: float = -np.inf
    retrains: int = 0

    def add_field(self, *, category: bool = False) -> None:
        if category:
            self.rarities[self.n_fields] = Rarity()
        self.n_fields += 1
        self.baselines.widen(0, self.n_fields)
        self.scorer.widen(self.n_fields)
        self.window.widen(self.n_fields)
        self.limits = np.vstack((self.limits, (-np.inf, np.inf)))
        self.drift, self.drift_sample = None, np.zeros((0, self.n_fields))

    def forget_keys(self, slots: Ints) -> Ints:
        """Free these slots for other keys. Returns those that had an open incident."""
        self._make_room(slots)
        self.baselines.forget(slots)
        return self.incidents.forget(slots)

    def judge(self, rows: Rows) -> Iterator[Verdicts]:
        """Score the rows and learn from them. Verdicts can be explained until the next ones are asked for."""
        self._make_room(rows.slots)
        start = 0
        while start < len(rows):
            part = rows[start : start + self.stage_end - self.position]
            verdicts = self._judge(part, start)
            stage_over = self.position == self.stage_end
            verdicts.drifted = stage_over and self._drifted()
            yield verdicts
            if stage_over:
                self._next_stage(part.elapsed[-1].item(), verdicts.drifted)
            start += len(part)

    def explain(self, verdicts: Verdicts, rows: Ints) -> list[list[Blame]]:
        """For each of these rows, the fields most to blame, in that order."""
        if not len(rows):
            return []
        seen = verdicts.seen
        odd, expected, spread = seen.views[rows], seen.expected[rows], seen.spread[rows]
        usual = odd * 0
        usual[:, :, VALUE] += expected
        suspicion = self.scorer.field_surprises(odd) + np.nan_to_num(np.tanh(abs(odd[:, :, RESIDUAL]) / 10), nan=-1)
        suspects = np.argsort(-suspicion, axis=1, kind="stable")[:, :SUSPECTS]
        shares = shapley_shares(lambda views: self.scorer.score(views).total, odd, usual, suspects)

        for j, codes in verdicts.usual_codes.items():
            expected[:, j], spread[:, j] = codes[rows], np.nan
        each, order = np.arange(len(rows))[:, None], np.argsort(-shares, axis=1, kind="stable")
        fields = suspects[each, order]
        expected, margin = expected[each, fields], BAND * spread[each, fields]
        columns = (fields, shares[each, order], expected, expected - margin, expected + margin)
        return [list(map(Blame, *row)) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def _make_room(self, slots: Ints) -> None:
        needed = int(slots.max(initial=0)) + 1
        if needed > len(self.incidents.keys):
            self.baselines.widen(needed * 3 // 2, self.n_fields)
            self.incidents.widen(needed * 3 // 2)

    def _judge(self, rows: Rows, start: int) -> Verdicts:
        if not self.position:
            self.stage_time = rows.elapsed[0].item()
        values, usual_codes = rows.values.copy(), {}
        for j, rarity in self.rarities.items():
            values[:, j], usual_codes[j] = rarity.observe(values[:, j])
        seen = self.baselines.observe(rows.elapsed, rows.slots, values, self.limits)
        scores = self.scorer.score(seen.views)
        # A generous budget cannot be spent unless incidents end well before the next one is due.
        haste = 5 * self.threshold.rate * self.gap if self.threshold.budget else 0.0
        followed = self.incidents.follow(rows.elapsed, rows.slots, seen.gaps, scores.total, self.threshold.level, haste)

        self.scorer.learn(seen.views, scores, followed.ordinary, max(MEMORY_SECONDS / self.gap, WINDOW_ROWS))
        if self.scorer.forest:
            self.threshold.learn(scores.total, followed.peaks)
            self.threshold.remember(scores.total[followed.ordinary])
        self.window.add(seen.views[self._sample(followed.ordinary, WINDOW_SAMPLE), :, :2])
        sample = seen.views[self._sample(followed.ordinary, DRIFT_SAMPLE), :, RESIDUAL]
        self.drift_sample = np.concatenate((self.drift_sample, sample))
        self.position += len(rows)
        return Verdicts(start, scores.total, self.threshold.level, followed.turns, seen, usual_codes)

    def _sample(self, wanted: Array, per_stage: int) -> Ints:
        """Rows picked by position. The stride is odd, so that keys which take turns all get picked."""
        stride = self.stage_rows // per_stage | 1
        picked = np.arange(-self.position % stride, len(wanted), stride)
        return picked[wanted[picked]]

    def _drifted(self) -> bool:
        sample, self.drift_sample = self.drift_sample, self.drift_sample[:0]
        if not self.watch_drift or self.position <= WARM_UP:
            return False
        self.drift = self.drift or DriftWatch.of(self.n_fields)
        return self.drift.watch(sample)

    def _next_stage(self, now: float, drifted: bool) -> None:
        stage_gap = (now - self.stage_time) / self.stage_rows
        self.gap = max(self.gap + (stage_gap - self.gap) * self.stage_rows / self.position, 1e-6)
        self.stage_time = now
        self.stage_rows = min(max(self.position // 64, SHORTEST_STAGE), LONGEST_STAGE)
        self.stage_end += self.stage_rows
        if self.position < WARM_UP:
            return

        self.stages_untrained += 1
        self.stages_settling = SETTLING_STAGES if drifted else max(self.stages_settling - 1, 0)
        if drifted:
            self.window.keep_latest(4 * min(self.stage_rows, WINDOW_SAMPLE))
        if drifted or self.stages_untrained >= RETRAIN_STAGES or now >= self.trained_time + RETRAIN_SECONDS:
            self.scorer.retrain(self.window.rows(), self.baselines.predictable(), seed=self.position)
            self.stages_untrained, self.trained_time = 0, now
            self.retrains += 1
        self.scorer.refit(self.baselines.units())
        self.threshold.adapt(self.gap, drifting=self.stages_settling > 0)
        self.limits = self.scorer.field_tails.reach(self.threshold.level, RESIDUAL)
