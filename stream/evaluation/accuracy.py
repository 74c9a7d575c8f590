"""A replay's scores and pages, held against its labels."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from detectors.arrays import DAY
from detectors.calibration.threshold import Threshold
from stream.alerts.tracker import Origin
from stream.config.syntax import parse_budget
from stream.evaluation.budgets import BUDGETS, alerting_rows
from stream.evaluation.ranking import Ranking
from stream.evaluation.track import Catch, Track


class Confusion(NamedTuple):
    """Scored rows, by their label and by whether they were over the threshold."""

    true_negatives: int
    false_positives: int
    false_negatives: int
    true_positives: int

    @property
    def labelled(self) -> int:
        return self.false_negatives + self.true_positives


@dataclass
class Accuracy:
    confusion: Confusion
    ranking: Ranking | None  # None unless some rows are labelled and some are not
    incidents: int  # true ones
    absorbed: int
    catch: Catch
    budgets: dict[str, Catch]
    days: float
    other_pages: int
    unscored_labels: int

    @classmethod
    def of(cls, partitions: dict[Origin, Track]) -> Self:
        """Needs at least one partition."""
        tracks = partitions.values()
        scores, labels, flagged = (
            np.concatenate([track.rows[name][track.scored] for track in tracks])
            for name in ("score", "label", "flagged")
        )
        catch = sum((track.catch(track.alerted, track.paged) for track in tracks), Catch())
        return cls(
            confusion=Confusion(*np.bincount(np.uint8(2) * labels + flagged, minlength=4).tolist()),
            ranking=Ranking.of(scores, labels) if labels.any() and not labels.all() else None,
            incidents=sum(track.incidents for track in tracks),
            absorbed=sum(track.absorbed for track in tracks),
            catch=catch,
            budgets={budget: _under(parse_budget(budget), partitions) for budget in BUDGETS},
            days=max(track.seconds for track in tracks) / DAY,
            other_pages=sum(track.other_pages for track in tracks),
            unscored_labels=sum(track.unscored_labels for track in tracks),
        )

    def false_a_day(self, catch: Catch) -> float | None:
        return catch.false_pages / self.days if self.days else None

    def precisions(self, top: int) -> dict[int, float]:
        """Among the `top` highest scores, and among as many as there are labelled rows."""
        if not self.ranking:
            return {}
        sizes = {min(top, sum(self.confusion)), self.confusion.labelled} - {0}
        return {size: self.ranking.precision_among(size) for size in sorted(sizes)}


def _under(budget: float, partitions: dict[Origin, Track]) -> Catch:
    total = Catch()
    for origin, track in partitions.items():
        rows = alerting_rows(track.rows, Threshold(budget, origin.partitions))
        total += track.catch(rows, rows)
    return total
