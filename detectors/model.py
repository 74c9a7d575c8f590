"""One partition's detector: baselines, scores, threshold and incidents, in the order that a row meets them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from detectors.arrays import Array, Flags, Ints
from detectors.baseline.baselines import Baselines
from detectors.baseline.categories import Rarity
from detectors.baseline.state import Kind
from detectors.calibration.tails import BLOCK
from detectors.calibration.threshold import Threshold
from detectors.drift import DriftWatch
from detectors.incidents.outliers import Incidents
from detectors.options import ModelSettings, Rule
from detectors.rows import Rows
from detectors.scored import ScoredBatch
from detectors.scoring import rules as ruling
from detectors.scoring.scorer import Scorer
from detectors.stages import SHORTEST, Stages
from detectors.tuning import TUNING, Tuning
from detectors.window import Window

WARM_UP = SHORTEST  # rows before the first score
RETRAIN_STAGES = 8  # history has grown by a quarter. After drift, so many stages each end in a retrain
WINDOW_SAMPLE, DRIFT_SAMPLE = 128, 16  # rows taken from each stage
DRIFT_FROM = 1024  # rows; until then the baselines' own learning would pass for drift


@dataclass
class Model:
    """Within a stage only baselines and incidents move, row by row. All else changes between stages,
    whose ends depend on the rows alone. So batching changes no result.
    """

    options: ModelSettings
    threshold: Threshold
    scorer: Scorer
    window: Window
    tuning: Tuning = field(default=TUNING, compare=False)
    baselines: Baselines = field(default_factory=Baselines)
    drift: DriftWatch | None = field(default_factory=DriftWatch)
    rarities: dict[int, Rarity] = field(default_factory=dict)  # by field
    rules: Array = field(default_factory=lambda: ruling.table({}, 0, 0), compare=False)  # set by `configure`
    incidents: Incidents = field(default_factory=Incidents)
    stages: Stages = field(default_factory=Stages)
    frozen: bool = False  # what is normal is fixed for good
    stages_untrained: int = 0
    stages_settling: int = 0
    trained_time: float = -np.inf
    retrains: int = 0

    @classmethod
    def new(cls, options: ModelSettings, threshold: Threshold, tuning: Tuning = TUNING) -> Self:
        return cls(options, threshold, Scorer(options, tuning), Window.of(options.train_rows), tuning)

    @property
    def n_fields(self) -> int:
        return self.baselines.n_fields

    @property
    def position(self) -> int:
        return self.stages.position

    def nbytes(self, sources: int) -> int:
        """Of the state of so many sources, with all the models that series have earned."""
        each = self.baselines.source_bytes + self.scorer.baselines.source_bytes + self.incidents.members[:1].nbytes
        return sources * each + self.baselines.nbytes + self.scorer.baselines.nbytes

    def add_field(self, *, category: bool = False) -> None:
        if category:
            self.rarities[self.n_fields] = Rarity()
        self.baselines.add_field(Kind.RARITY if category else Kind.NUMBER)
        self.window.add_field()
        self.drift = self.drift and DriftWatch()

    def configure(self, groups: int, rules: dict[tuple[int, int], Rule], kinds: dict[tuple[int, int], Kind]) -> None:
        """The user's rules, and which numbers are gauges or counters, by group and field."""
        self.baselines.make_room(0, groups)
        self.rules = ruling.table(rules, groups, self.n_fields if rules else 0)
        known = self.baselines.peers["kind"]
        known[known < Kind.RARITY] = Kind.NUMBER
        for place, kind in kinds.items():
            known[place] = kind

    def forget_keys(self, slots: Ints) -> Ints:
        """Free these slots for other keys. Returns the numbers of the incidents that were open."""
        self._make_room(slots, slots[:0], None)
        return self.incidents.forget_keys(slots)

    def forget_sources(self, sources: Ints) -> None:
        """Free the baselines of these `Rows.sources`."""
        self._make_room(sources[:0], sources, None)
        self.baselines.forget(sources)
        self.scorer.baselines.forget(sources)
        self.incidents.members[sources] = 0

    def adopt(
        self, options: ModelSettings, budget: float | None, contamination: float | None, fixed: float | None
    ) -> None:
        """Go on with another threshold or retraining period. It holds from the next row."""
        self.options, threshold = options, self.threshold
        if (budget, contamination, fixed) != (threshold.budget, threshold.contamination, threshold.fixed):
            threshold.budget, threshold.contamination, threshold.fixed = budget, contamination, fixed
            if self.position >= WARM_UP:
                threshold.adapt(self.stages.gap, self.tuning, drifting=False)

    def freeze(self) -> None:
        """Take all rows so far as what is normal, and learn no more. Time starts again from 0."""
        self._learn_stage(drifted=False, retrain=True)
        self.frozen, self.drift, self.incidents = True, None, Incidents()
        self.baselines.restart_time()
        self.scorer.baselines.restart_time()
        self.stages.time = 0.0

    def judge(self, rows: Rows) -> Iterator[ScoredBatch]:
        """Score the rows and learn from them. A batch can be explained until the next is asked for."""
        self._make_room(rows.slots, rows.baseline_slots, rows.groups)
        start = 0
        while start < len(rows):
            part = rows[start : start + self.stages.remaining]
            judged = self._judge(part, start)
            stage_over = self.stages.advance(part.elapsed)
            if stage_over and self.drift:
                judged.drifted = self.drift.drifted(self.tuning)
            yield judged
            if stage_over and not self.frozen:
                self._learn_stage(judged.drifted)
            start += len(part)

    def make_room(self, keys: int, sources: int, groups: int = 1) -> None:
        self.baselines.make_room(sources, groups)
        self.scorer.baselines.make_room(sources, groups)
        self.incidents.make_room(keys, len(self.baselines.sources), self.n_fields)

    def _make_room(self, slots: Ints, sources: Ints, groups: Ints | None) -> None:
        def room(numbers: Ints, table: Array) -> int:
            return needed * 65 // 64 if (needed := int(numbers.max(initial=0)) + 1) > len(table) else 0

        n_groups = 1 if groups is None else int(groups.max()) + 1
        self.make_room(room(slots, self.incidents.keys), room(sources, self.baselines.sources), n_groups)

    def _judge(self, rows: Rows, start: int) -> ScoredBatch:
        values, usual_codes = rows.values.copy() if self.rarities else np.ascontiguousarray(rows.values), {}
        for j, rarity in self.rarities.items():
            values[:, j], usual_codes[j] = rarity.observe(values[:, j], self.frozen)
        readings, gaps = self.baselines.observe(rows, values, self.frozen, self.tuning)
        breaches = np.zeros((len(rows), self.rules.shape[1]), np.bool_)
        if self.rules.size:
            ruling.apply(self.rules, rows.peer_groups, values, readings, breaches)
        scores, warm = self.scorer.score(rows, readings, self.frozen), self.position >= WARM_UP
        total, level = scores.total, self.threshold.level if warm else self.tuning.least_threshold
        ordinary = total <= level
        if not warm:
            total[:] = np.nan
        elif rows.silent is not None:
            total[rows.silent] = 0
        if rows.silent is not None:
            breaches[rows.silent] = False

        haste = self.threshold.haste(self.stages.gap)
        transitions, peaks = self.incidents.follow(
            rows, gaps, total, scores.parts, breaches, readings, level, haste, self.tuning
        )
        if not self.frozen:
            if warm:
                self.threshold.learn(total, peaks, self.tuning)
            # After drift, what looks like incidents is the new kind of ordinary. A long incident is not drift.
            self._sample(readings, ordinary | bool(self.stages_settling), peaks <= level)
        if self.rules.size:  # hard limits need no warm-up
            total = np.where(breaches.any(axis=1), np.fmax(total, self.tuning.critical * level), total)
        level = level if warm or self.rules.size else np.inf
        return ScoredBatch(
            start,
            total,
            level,
            transitions,
            gaps,
            readings,
            usual_codes,
            breaches,
            self.rules,
            rows.peer_groups,
            scores,
            self.scorer,
        )

    def _sample(self, readings: Array, ordinary: Flags, watched: Flags) -> None:
        if len(picked := self.stages.pick(len(readings), WINDOW_SAMPLE)):
            self.window.add_views(sampled := readings[picked])
            self.window.add(sampled[ordinary[picked]])
        if self.drift and self.position >= DRIFT_FROM and len(picked := self.stages.pick(len(readings), DRIFT_SAMPLE)):
            self.drift.add(readings["jump"][picked[watched[picked] & readings["independent"][picked, 0]]])

    def _learn_stage(self, drifted: bool, retrain: bool = False) -> None:
        self.stages_untrained += 1
        self.stages_settling = RETRAIN_STAGES if drifted else max(self.stages_settling - 1, 0)
        if drifted:
            self.window.keep_latest(2 * min(self.stages.rows, WINDOW_SAMPLE))
        due = self.stages_untrained >= RETRAIN_STAGES or self.stages.time >= self.trained_time + self.options.retrain
        if retrain or due or self.stages_settling or self.position <= BLOCK:
            self.scorer.retrain(self.window.sample(), self.position)
            self.stages_untrained, self.trained_time = 0, self.stages.time
            self.retrains += 1
        self.threshold.adapt(self.stages.gap, self.tuning, drifting=self.stages_settling > 0)
