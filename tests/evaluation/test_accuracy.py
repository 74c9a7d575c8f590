import json

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.config.syntax import parse_budget
from stream.errors import BadSetting
from stream.evaluation.labels import blind_to
from stream.evaluation.ranking import Ranking
from stream.evaluation.review import Review
from stream.formats.records import Records
from stream.pipeline.pipeline import Pipeline
from tests.support.streams import events, replay, timed

ORIGIN = Origin("events", "test")


def reviewed(records, label="label", batch=700, **given):
    """The review, and each row's score."""
    settings = blind_to(label, Settings(**given)) if label else Settings(**given)
    review, pipeline, scores = Review(settings, label, 10), Pipeline.new(settings, ORIGIN), []
    for start in range(0, len(records), batch):
        part = Records.from_file(records[start : start + batch], start)
        review.add(ORIGIN, part, outcome := pipeline.process(part))
        scores += [scored.scores for scored in outcome.scored]
    return review, np.concatenate(scores)


@pytest.mark.parametrize("levels", [3, 10**6])
def test_ranking_agrees_with_scikit_learn(rng, levels):
    labels = rng.random(3000) < 0.1
    scores = (rng.integers(0, levels, 3000) + labels * (levels // 3)).astype(np.float32)
    ranking = Ranking.of(scores, labels)
    assert ranking.roc_auc == pytest.approx(roc_auc_score(labels, scores))
    assert ranking.average_precision == pytest.approx(average_precision_score(labels, scores))


def test_rows_that_tie_share_the_last_places():
    ranking = Ranking.of(np.float32([9, 5, 5, 5, 5, 1]), np.array([1, 1, 0, 0, 0, 0], bool))
    assert [ranking.precision_among(top) for top in (1, 3, 99)] == [1, (1 + 2 / 4) / 3, 2 / 6]


def test_incidents_are_runs_of_one_key_and_pages_outside_them_are_false(rng):
    cpu, label = rng.uniform(45, 55, (3000, 2)), np.zeros((3000, 2), int)
    label[1000:1010, 0], cpu[1003:1010, 0] = 1, 500  # caught at its fourth row
    label[1005:1015, 1] = 1  # at the same time on the other key, and missed
    label[2000:2010, 1], cpu[2500, 0] = 1, 500  # missed, and a page for nothing
    label[3, 0] = 1
    records = events(step=30, host=["a", "b"] * 3000, cpu=cpu.ravel(), label=label.ravel())
    accuracy = reviewed(records, key="host", threshold=9.0)[0].accuracy()
    assert (accuracy.incidents, accuracy.catch.delays) == (3, [180])
    assert (accuracy.catch.pages, accuracy.catch.false_pages) == (2, 1)
    assert accuracy.false_a_day(accuracy.catch) == pytest.approx(1 / (5850 * 30 / 86_400), rel=0.02)
    assert (accuracy.confusion.labelled, accuracy.unscored_labels) == (30, 1)
    assert accuracy.confusion.true_positives >= 7


@pytest.mark.parametrize(
    "settings", [{}, {"key": "host"}, {"fields": ("cpu", "truth")}, {"key": "host", "window": 240.0}]
)
def test_labels_sway_no_score(rng, settings):
    columns = {"host": ["a", "b"] * 600, "cpu": rng.normal(50, 5, 1200)}
    labelled = events(**columns, truth=[{"fraud": bool(hit)} for hit in rng.random(1200) < 0.02])
    blank = events(**columns, truth=[{"fraud": None}] * 1200)
    review, scores = reviewed(labelled, "truth.fraud", **settings)
    assert review.accuracy().confusion.labelled
    np.testing.assert_array_equal(scores, reviewed(blank, None, **settings)[1])


@pytest.mark.parametrize(
    "settings",
    [
        {"key": "label"},
        {"fields": ("cpu", "Label")},
        {"where": "label = 0"},
        {"window": 60.0, "aggregates": ("n = sum(label)",)},
    ],
)
def test_settings_that_use_the_label_are_refused(settings):
    with pytest.raises(BadSetting, match="must not reach a model"):
        blind_to("label", Settings(**settings))


def test_labels_may_be_numbers_or_booleans_in_any_spelling(rng):
    spellings = [1, True, "true", "TRUE", "1", 7, -1, 0.5, 0, False, "False", "0", 0.0, None, ""]
    records = events(cpu=rng.normal(50, 5, 600))
    for place, label in enumerate(spellings, 400):
        records[place] = json.dumps(json.loads(records[place]) | {"label": label}).encode()
    records[300] = b"{broken"
    assert reviewed(records)[0].accuracy().confusion.labelled == 8


def test_a_label_that_is_absent_or_means_nothing_is_refused():
    with pytest.raises(BadSetting, match=r"--label names 'label', but no event has such a field\. They have: cpu"):
        reviewed(events(cpu=[1, 2]))[0].accuracy()
    with pytest.raises(BadSetting, match="--label holds 'fraud'"):
        reviewed(events(cpu=[1, 2], label=["fraud", "fine"]))


@pytest.mark.parametrize(("step", "ends"), [(None, [601]), (20.0, [600 + 1 / 3, 600 + 2 / 3, 601])])
def test_a_window_is_labelled_by_its_own_events_alone(rng, step, ends):
    seconds, label = np.arange(0, 42_000, 5.0), np.zeros(8400, int)
    hosts, kinds = np.array(["a", "b"] * 4200), np.full(8400, "web")
    label[7200] = 1  # the first event of a's minute 600 ...
    seconds[7202] -= 20  # ... is followed by a straggler of the minute before
    label[7501], kinds[7501] = 1, "job"
    records = timed(seconds, host=hosts, kind=kinds, cpu=rng.normal(50, 5, 8400), label=label)
    review, _ = reviewed(records, batch=7203, key="host", window=60.0, step=step, grace=30.0, where="kind = web")
    rows = review.tracks[ORIGIN].rows
    first_end = 700 * 60 - 40 - rows["elapsed"][-1] if step else 699 * 60 - rows["elapsed"][-1]
    assert (rows["elapsed"][rows["label"]] + first_end) / 60 == pytest.approx(ends)
    assert set(rows["slot"][rows["label"]]) == {1}


def test_another_budget_is_estimated_near_to_what_it_gives(rng):
    records = events(cpu=rng.normal(50, 5, 15_000), label=[0] * 15_000)
    accuracy = reviewed(records, batch=8192)[0].accuracy()
    real = len(replay(records, ignore=("label",), budget=parse_budget("5/day")).pages)
    assert accuracy.budgets["5/day"].pages == pytest.approx(real, rel=0.3)
    assert accuracy.budgets["1/month"].pages < real / 5
    assert accuracy.ranking is None


def test_the_top_is_that_of_all_scores_and_names_the_odd_field(rng):
    disk = rng.normal(5, 1, 2000)
    disk[1500] = 400
    review, scores = reviewed(events(cpu=rng.normal(50, 5, 2000), disk=disk), None)
    assert [entry.offset for entry in review.top.entries] == np.argsort(-scores, kind="stable")[:10].tolist()
    first = review.top.entries[0]
    assert (first.offset, first.oddest.name, first.oddest.value) == (1500, "disk", 400)
    assert not review.tracks
