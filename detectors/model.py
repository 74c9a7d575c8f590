"""One partition's detector: baselines, scores, threshold and incidents, in the order that a row meets them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from detectors.arrays import Flags, Floats, Ints
from detectors.drift import DriftWatch
from detectors.incidents import CRITICAL, Incidents, Lesson
from detectors.options import Options, Rule
from detectors.rows import Rows
from detectors.scoring import rules as ruling
from detectors.scoring.explanations import Explainer, usual_errors
from detectors.scoring.scorer import Scorer
from detectors.series.baselines import Baselines
from detectors.series.categories import Rarity
from detectors.series.cells import LONG_SECONDS
from detectors.series.views import Seen, View
from detectors.stages import Stages
from detectors.threshold import LOWEST_DEFAULT, Threshold
from detectors.verdicts import Verdicts
from detectors.window import Window

WARM_UP = 128  # rows before the first score
RETRAIN_STAGES = 8
WINDOW_SAMPLE, DRIFT_SAMPLE = 128, 16  # rows taken from each stage
SETTLING_STAGES = 8  # after drift; by then the tails have enough blocks of the new kind
MANY_KEYS = 10
LEAST_MEMORY = 4096  # rows of extremes, however slow the stream
BAND_ROWS = 1024  # the latest, which give explanations their usual ranges


@dataclass
class Model:
    """Within a stage only baselines and incidents move, row by row. All else changes between stages,
    whose ends depend on the count of rows alone. So batching changes no result.
    """

    options: Options
    threshold: Threshold
    baselines: Baselines
    scorer: Scorer
    window: Window
    drift: DriftWatch | None
    rarities: dict[int, Rarity] = field(default_factory=dict)  # by field, like the rules
    rules: dict[int, Rule] = field(default_factory=dict)
    incidents: Incidents = field(default_factory=Incidents)
    stages: Stages = field(default_factory=Stages)
    bands: Floats = field(default_factory=lambda: np.zeros((3, 0)))
    frozen: bool = False  # what is normal is fixed for good
    stages_untrained: int = 0
    stages_settling: int = 0
    trained_time: float = -np.inf
    retrains: int = 0

    @classmethod
    def new(cls, options: Options, threshold: Threshold) -> Self:
        parts = Baselines(options.keyed), Scorer.new(options), Window.of(options.train_rows), DriftWatch()
        return cls(options, threshold, *parts)

    @property
    def n_fields(self) -> int:
        return len(self.baselines.peers)

    @property
    def position(self) -> int:
        return self.stages.position

    def add_field(self, *, category: bool = False) -> None:
        if category:
            self.rarities[self.n_fields] = Rarity()
        self.baselines.add_field(category=category)
        self.scorer.extremes.add_field()
        self.window.add_field()
        self.bands = np.c_[self.bands, (0.0, 0.0, -np.inf)]
        self.drift = self.drift and DriftWatch()

    def forget_keys(self, slots: Ints) -> Ints:
        """Free these slots for other keys. Returns those that had an open incident."""
        self._make_room(slots)
        return self.incidents.forget(slots)

    def forget_sources(self, sources: Ints) -> None:
        """Free the baselines of these `Rows.sources`."""
        self._make_room(sources)
        self.baselines.forget(sources)

    def adopt(self, options: Options, budget: float | None, contamination: float | None, fixed: float | None) -> None:
        """Go on with another threshold or retraining period. It holds from the next row."""
        self.options, threshold = options, self.threshold
        if (budget, contamination, fixed) != (threshold.budget, threshold.contamination, threshold.fixed):
            threshold.budget, threshold.contamination, threshold.fixed = budget, contamination, fixed
            if self.retrains:
                threshold.adapt(self.stages.gap, drifting=False)

    def freeze(self) -> None:
        """Take all rows so far as what is normal, and learn no more. Time starts again from 0."""
        self._learn_stage(drifted=False, retrain=True)
        self.frozen, self.drift, self.incidents = True, None, Incidents()
        self.baselines.restart_time()
        self.stages.time = 0.0

    def judge(self, rows: Rows) -> Iterator[Verdicts]:
        """Score the rows and learn from them. Verdicts can be explained until the next ones are asked for."""
        self._make_room(rows.slots)
        self._make_room(rows.baseline_slots)
        start = 0
        while start < len(rows):
            part = rows[start : start + self.stages.remaining]
            verdicts = self._judge(part, start)
            stage_over = self.stages.advance(part.elapsed)
            if stage_over and self.drift and self.retrains:
                verdicts.drifted = self.drift.drifted()
            yield verdicts
            if stage_over and self.position >= WARM_UP:
                self._learn_stage(verdicts.drifted)
            start += len(part)

    def _make_room(self, slots: Ints) -> None:
        needed = int(slots.max(initial=0)) + 1
        if needed > len(self.incidents.keys):
            self.baselines.make_room(needed * 65 // 64)
            self.incidents.widen(needed * 65 // 64)

    def _judge(self, rows: Rows, start: int) -> Verdicts:
        values, usual_codes = rows.values.copy(), {}
        for j, rarity in self.rarities.items():
            values[:, j], usual_codes[j] = rarity.observe(values[:, j], self.frozen)
        seen, gaps = self.baselines.observe(
            rows.elapsed, rows.local, rows.baseline_slots, values, self.position, self.frozen
        )
        judged = ruling.excused(seen, self.rules)
        scores = self.scorer.score(judged) if self.retrains else None
        total, level = scores.total if scores else np.full(len(rows), np.nan), self.threshold.level
        if rows.silent is not None:
            total = np.where(rows.silent, 0.0, total)
        if self.rules:
            level = level if scores else LOWEST_DEFAULT  # hard limits need no warm-up
            total = np.where(
                ruling.breaches(rows.values, self.rules).any(axis=1), np.fmax(total, CRITICAL * level), total
            )

        # A generous budget cannot be spent unless incidents end well before the next one is due.
        haste = 5 * self.threshold.rate * self.stages.gap if self.threshold.budget else 0.0
        followed = self.incidents.follow(rows.elapsed, rows.slots, gaps, total, level, haste, hold=not self.frozen)
        if not self.frozen:
            # After drift, what looks like incidents is the new kind of ordinary.
            lessons = np.full_like(followed.lessons, Lesson.ORDINARY) if self.stages_settling else followed.lessons
            self.scorer.learn(seen, scores, lessons, max(LONG_SECONDS / self.stages.gap, LEAST_MEMORY))
            if scores:
                self.threshold.learn(scores.total, followed.peaks, followed.lessons)
            self._sample(seen, lessons == Lesson.ORDINARY)
        explainer = Explainer(self.scorer, self.bands, self.baselines.peers["rhythmic"])
        return Verdicts(
            start, total, level, followed.turns, gaps, rows.values, judged, usual_codes, self.rules, explainer
        )

    def _sample(self, seen: Seen, ordinary: Flags) -> None:
        if len(picked := self.stages.pick(ordinary, WINDOW_SAMPLE)):
            self.window.add(seen[picked])
        # An attack must not pass for drift. Among many keys it cannot, unless it takes most of them.
        watched = ordinary | (self.baselines.active_keys >= MANY_KEYS)
        if self.drift and self.retrains and len(picked := self.stages.pick(watched, DRIFT_SAMPLE)):
            self.drift.add(seen.views[picked, :, View.STEP])

    def _learn_stage(self, drifted: bool, retrain: bool = False) -> None:
        if self.frozen:
            return
        self.stages_untrained += 1
        self.stages_settling = SETTLING_STAGES if drifted else max(self.stages_settling - 1, 0)
        if drifted:
            self.window.keep_latest(2 * min(self.stages.rows, WINDOW_SAMPLE))
        due = (
            self.stages_untrained >= RETRAIN_STAGES
            or self.stages.time >= self.trained_time + self.options.retrain_seconds
        )
        if (retrain or due or self.stages_settling) and len(self.window):
            self._retrain(self.stages_settling > 0)
        traits = self.baselines.traits(self.rarities)
        self.scorer.refit(traits, trusting=self.stages_settling > 0)
        self.threshold.adapt(self.stages.gap, drifting=self.stages_settling > 0)
        self.baselines.settle(self.scorer.extremes.limits(max(self.threshold.level, LOWEST_DEFAULT)), traits)

    def _retrain(self, drifted: bool) -> None:
        for j in self.baselines.find_totals(excluded=self.rarities):
            self.scorer.forget_field(j)
            self.window.forget_field(j)
        self.baselines.review_keys()
        values, residuals, errors = self.window.rows()
        self.scorer.retrain(values, residuals, self.baselines.traits(self.rarities), self.position, drifted=drifted)
        self.bands = usual_errors(errors[-BAND_ROWS:], values)
        self.stages_untrained, self.trained_time = 0, self.stages.time
        self.retrains += 1
