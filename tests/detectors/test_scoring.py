"""The kernels between readings and a page against slow, obvious twins."""

import math

import numpy as np
import pytest
from scipy import special

from detectors.baseline.state import READING
from detectors.baseline.views import VIEWS
from detectors.calibration.tails import AT_EXTREME, NORMAL_EXTREME
from detectors.calibration.threshold import BINS, BINS_PER_DECADE, RECENT_ROWS, Threshold
from detectors.options import Rule
from detectors.scoring import jumps, rows, rules, scorer, values
from detectors.tuning import TUNING
from tests.support.kernels import table

ROWS = 150


@pytest.fixture(params=[1, 2, 7], ids=lambda fields: f"{fields} fields")
def readings(request, rng):
    shape = ROWS, request.param
    new = table(READING, shape, value=rng.normal(10, 4, shape), expected=10, weight=rng.uniform(-1, 1, (ROWS, 1)))
    new["plain"], new["residual"], new["leap"] = new["value"], rng.normal(0, 3, shape), rng.lognormal(0, 1, shape)
    new["surprises"], new["stuck"] = rng.exponential(1.5, (*shape, VIEWS)), rng.exponential(1, shape)
    new["precedent"] = rng.exponential(TUNING.large, shape)
    new[rng.random(shape) < 0.2] = table(READING, (), value=np.nan, plain=np.nan, residual=np.nan)
    return new


def crowd(row):
    return np.isfinite(row["residual"]).sum(), (row["precedent"] > TUNING.large).sum()


class Largest:
    """Stands in for the forest on the views."""

    def surprises(self, views):
        return views.max(axis=1)


@pytest.mark.parametrize(
    ("forest", "combine", "screen"),
    [(None, np.mean, AT_EXTREME), (Largest(), max, TUNING.most_rank)],
    ids=["mean", "forest"],
)
def test_value_surprises_and_their_corrections(readings, forest, combine, screen):
    expected = np.zeros(readings.shape)
    for (row, j), reading in np.ndenumerate(readings):
        if max(*reading["surprises"], reading["stuck"]) > screen:
            judged, _ = crowd(readings[row])
            _, others = crowd(np.delete(readings[row], j))
            correction = math.log10(math.sqrt(judged) * (1 + others))
            correction += (
                others**2 / (others**2 + TUNING.crowd**2) * (max(reading["precedent"] - AT_EXTREME, 0) + TUNING.large)
            )
            expected[row, j] = max(combine(reading["surprises"]), reading["stuck"]) + reading["weight"] - correction
    np.testing.assert_allclose(values.surprises(readings, forest, TUNING), expected, atol=1e-4)


def test_jumps(readings):
    expected = np.zeros(readings.shape)
    for row, leaps in enumerate(readings["leap"]):
        _, second, third, *_ = sorted([*leaps, 1, 1, 1], reverse=True)
        if second > 1:
            surprise = AT_EXTREME + special.boxcox(math.sqrt(second * third), TUNING.bend) / TUNING.least_index
            expected[row, (leaps >= third) & (leaps > 1)] = surprise - math.log10(np.count_nonzero(leaps))
    np.testing.assert_allclose(jumps.surprises(readings, TUNING), expected, atol=1e-4)


def test_row_features(readings, rng):
    fields = rng.permutation(readings.shape[1])[:5]
    columns = table(rows.COLUMN, len(fields), field=fields, on_residuals=fields % 2 == 0, centre=9, spread=0.8)
    plain, residuals = readings["plain"][:, fields], readings["residual"][:, fields]
    growth = np.where(abs(residuals) > NORMAL_EXTREME, ((plain - 9) / 0.8 / residuals).clip(1, TUNING.company), 1)
    expected = np.where(fields % 2 == 0, growth * residuals, plain)
    np.testing.assert_allclose(rows.features_of(columns, readings, TUNING), expected, rtol=1e-5)


def over_rank(surprise, rank, ranked):
    share = np.interp(surprise, [TUNING.most_rank, TUNING.least_threshold], [0, 1]) ** 2 if ranked else 1
    score = (1 - share) * rank + share * max(surprise, rank)
    return min(score, scorer.LINEAR) + 4 * math.log(1 + max(score - scorer.LINEAR, 0) / 4)


@pytest.mark.parametrize("ranked", [False, True])
def test_vote(readings, rng, ranked):
    """Without a detector of rows there are neither ranks nor joint surprises."""
    together, own = ranked * rng.exponential(6, ROWS), rng.exponential(6, readings.shape).astype(np.float32)
    ranks, earlier = ranked * rng.uniform(0, TUNING.most_rank, ROWS), rng.exponential(2, (ROWS, 1 + own.shape[1]))
    votes, parts = ranks.copy(), earlier.astype(np.float32)
    scorer._vote(together, own, readings, TUNING.packed, ranked, votes, parts)
    for row, rank in enumerate(ranks):
        judged, bursty = crowd(readings[row])
        joint = together[row] - math.log10(math.sqrt(max(judged, 1)) * (1 + bursty))
        expected = [over_rank(joint, rank, ranked)]
        expected += [over_rank(each, rank, ranked) if each > ranked * TUNING.most_rank else 0 for each in own[row]]
        assert votes[row] == pytest.approx(max(expected), rel=1e-5)
        assert parts[row] == pytest.approx(np.maximum(expected, earlier[row]), rel=1e-5)


RULES = Rule(), Rule("up"), Rule("down", least_change=2), Rule(least_ratio=0.3, low=4), Rule("up", 1, 0.2, 2, 15)


def test_rules(readings, rng):
    chosen = {place: RULES[rng.integers(len(RULES))] for place in np.ndindex(8, readings.shape[1])}
    groups, given, before = rng.integers(8, size=ROWS), readings["value"].copy(), readings.copy()
    breaches = np.zeros(readings.shape, bool)
    rules.apply(rules.table(chosen, 8, readings.shape[1]), groups, given, readings, breaches)
    for (row, j), value in np.ndenumerate(given):
        rule, reading = chosen[groups[row], j], readings[row, j]
        assert breaches[row, j] == (value < rule.low or value > rule.high)
        wrong_way = {"both": False, "up": value < 10, "down": value > 10}[rule.direction]
        if breaches[row, j] or wrong_way or abs(value - 10) < max(rule.least_change, 10 * rule.least_ratio):
            assert np.isnan([reading["plain"], reading["residual"], reading["jump"]]).all()
            assert not any([*reading["surprises"], reading["stuck"], reading["leap"]])
        else:
            assert str(reading) == str(before[row, j])


def test_the_threshold_counts_what_each_level_would_have_flagged(rng):
    scores, peaks = rng.lognormal(0.5, 1.3, (2, 2000))
    threshold, clear = Threshold(level=5.0), 5 + TUNING.most_correction
    for part in np.array_split(np.arange(2000), 7):
        threshold.learn(scores[part], peaks[part], TUNING)
    levels = np.arange(1, BINS + 1)[:, None] / BINS_PER_DECADE
    incidents, flagged = threshold.steps.cumsum(axis=1)[:, :BINS]
    np.testing.assert_array_equal(flagged, (scores >= levels).sum(axis=1))
    np.testing.assert_array_equal(incidents, ((peaks < levels) & (levels <= scores) & (scores < clear)).sum(axis=1))
    assert sorted(threshold.recent) == sorted(scores[peaks < clear][-RECENT_ROWS:])


def test_the_default_level_follows_the_rate_of_rows_and_no_scores(rng):
    threshold = Threshold(partitions=4, level=5.0)
    threshold.learn(rng.exponential(3, 5000), np.zeros(5000), TUNING)
    for gap in (0.001, 1.0, 1e5):
        threshold.adapt(gap, TUNING, drifting=False)
        rows_for_each_page = 4 * TUNING.default_interval / gap
        assert threshold.level == pytest.approx(max(math.log10(rows_for_each_page), TUNING.least_threshold))


def test_a_contamination_sets_the_level_at_that_quantile(rng):
    scores, threshold = rng.exponential(0.6, 5000), Threshold(contamination=0.02)
    threshold.learn(scores, np.zeros(5000), TUNING)
    threshold.adapt(1.0, TUNING, drifting=False)
    assert threshold.level == pytest.approx(np.quantile(scores, 0.98), abs=2 / BINS_PER_DECADE)
