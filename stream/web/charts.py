"""The numbers of each chart, which page.js draws. They hold no text, since Plotly would read markup in it."""

from datetime import datetime
from typing import Any

import numpy as np

from detectors.arrays import Floats
from stream.alerts.message import Blamed
from stream.evaluation.ranking import Ranking
from stream.telemetry.recorder import Incident
from stream.telemetry.trace import FIELDS, TIME
from stream.web.survey import BINS_PER_UNIT, Survey

Chart = dict[str, Any]
MOST_BARS, CURVE_POINTS = 80, 500


def scores(points: Floats) -> Chart | None:
    """From rows that begin with a time, a score and a threshold."""
    times, score, threshold = points[:, :FIELDS].T
    if np.isnan(score).all():
        return None
    return {"kind": "scores", "times": times.tolist(), "scores": _rounded(score), "thresholds": _rounded(threshold)}


def incident_scores(incident: Incident) -> Chart | None:
    chart = scores(_in_order(incident.trace.points)) if incident.trace else None
    return chart and chart | _period(incident)


def field(incident: Incident, blamed: Blamed) -> Chart | None:
    trace = incident.trace
    if not trace or blamed.name not in trace.names or blamed.pattern == "rare":
        return None
    points, first = _in_order(trace.points), FIELDS + 4 * trace.names.index(blamed.name)
    series = zip(("values", "expected", "lows", "highs"), points[:, first : first + 4].T.tolist(), strict=True)
    chart = {"kind": "field", "times": points[:, TIME].tolist(), **dict(series), **_period(incident)}
    if len(points) and points[0, TIME] <= _seconds(incident.fired.time):
        chart["alert"] = {"time": _seconds(incident.fired.time), "value": blamed.value}
        if blamed.pattern in ("relation", "jump", "shift", "limit"):  # judged against another range than the band
            chart["alert"]["bounds"] = [bound for bound in (blamed.low, blamed.high) if bound is not None]
    return chart


def distribution(survey: Survey) -> Chart | None:
    if not len(used := np.flatnonzero(survey.counts.any(axis=0))):
        return None
    starts = np.arange(0, used[-1] + 1, joined := int(used[-1]) // MOST_BARS + 1)
    normal, flagged = np.add.reduceat(survey.counts, starts, axis=1).tolist()
    return {"kind": "distribution", "width": joined / BINS_PER_UNIT, "normal": normal, "flagged": flagged}


def projection(survey: Survey) -> Chart | None:
    if not (projected := survey.projection()):
        return None
    normal, flagged, shares = (_rounded(array.T) for array in projected)
    return {"kind": "projection", "normal": normal, "flagged": flagged, "shares": shares}


def precision_recall(ranking: Ranking) -> Chart:
    picked = np.unique(np.linspace(0, len(ranking.hits) - 1, CURVE_POINTS).round().astype(int))
    return {
        "kind": "curve",
        "recall": _rounded(ranking.recall[picked]),
        "precision": _rounded(ranking.precision[picked]),
        "chance": len(ranking.labelled) / len(ranking.scores),
    }


def _period(incident: Incident) -> Chart:
    return {"since": _seconds(incident.fired.since), "until": incident.resolved and _seconds(incident.resolved.time)}


def _in_order(points: Floats) -> Floats:
    return points[np.argsort(points[:, TIME], kind="stable")]


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def _rounded(numbers: Floats) -> Any:
    return numbers.round(3).tolist()
