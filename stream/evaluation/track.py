"""Each row's score and label, and which of the labelled incidents some alerts catch."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from detectors.arrays import Array, Flags, Singles
from stream.evaluation.causes import causes
from stream.evaluation.labels import Labels
from stream.pipeline.result import BatchResult

ROW = np.dtype([("elapsed", "f8"), ("gap", "f4"), ("score", "f4"), ("slot", "i4"), ("label", "?"), ("flagged", "?")])


@dataclass
class Catch:
    """What some alerts came to."""

    delays: list[float] = field(default_factory=list)  # seconds, for each true incident caught
    pages: int = 0
    false_pages: int = 0

    def __add__(self, other: "Catch") -> "Catch":
        return Catch(self.delays + other.delays, self.pages + other.pages, self.false_pages + other.false_pages)

    @property
    def caught(self) -> int:
        return len(self.delays)

    @property
    def median_delay(self) -> float | None:
        return float(np.median(self.delays)) if self.delays else None


class Track:
    """One partition's rows that reached the model. Nothing may be added once `rows` has been read."""

    def __init__(self, labels: Labels) -> None:
        self.labels, self.packed = labels, bytearray()  # it grows in place, where joining arrays would need it twice
        self.alerted: list[int] = []  # rows at which an incident opened or got worse
        self.paged: list[int] = []  # those of them that no storm silenced
        self.other_pages = 0  # for a silence or a storm, which has no row to bear a label
        self.unscored_labels = 0

    def add(self, outcome: BatchResult) -> None:
        starts = []
        for scored in outcome.scored:
            starts.append(len(self.packed) // ROW.itemsize)
            labelled = self.labels.of(scored)
            self.unscored_labels += int(np.count_nonzero(labelled & np.isnan(scored.scores)))
            if detail := scored.detail:
                seen, flagged = detail.rows, scored.scores > scored.threshold
                columns = [seen.elapsed, detail.judged.gaps, scored.scores, seen.slots, labelled, flagged]
                self.packed += np.rec.fromarrays(columns, ROW).tobytes()
        self.other_pages += sum(alert.pages for alert in outcome.alerts)
        for alert, cause in causes(outcome.scored, outcome.alerts):
            self.alerted.append(starts[cause.stretch] + cause.row)
            self.paged += self.alerted[-1:] * alert.pages
            self.other_pages -= alert.pages

    @cached_property
    def rows(self) -> Array:
        return np.frombuffer(self.packed, ROW)

    @cached_property
    def scored(self) -> Flags:
        scores: Singles = self.rows["score"]
        return ~np.isnan(scores)

    @property
    def seconds(self) -> float:
        """Of event time in which rows were scored."""
        return float(np.ptp(self.rows["elapsed"][self.scored])) if self.scored.any() else 0.0

    @cached_property
    def onsets(self) -> Array:
        """For a labelled row, the first row of its true incident: a run of one key's labelled rows. Else -1."""
        order = np.argsort(self.rows["slot"], kind="stable")
        places = np.flatnonzero((self.rows["label"] & self.scored)[order])
        labelled = order[places]
        begins = (np.diff(places, prepend=-2) > 1) | (np.diff(self.rows["slot"][labelled], prepend=-1) != 0)
        onsets = np.full(len(order), -1)
        onsets[labelled] = labelled[begins][begins.cumsum() - 1]
        return onsets

    @property
    def incidents(self) -> int:
        return len(np.unique(self.onsets[self.onsets >= 0]))

    @property
    def absorbed(self) -> int:
        """True incidents that were flagged and yet not alerted, since an earlier one of their key was still open."""
        return len(np.setdiff1d(self.onsets[self.rows["flagged"]], [-1, *self.onsets[self.alerted]]))

    def catch(self, alerted: list[int], paged: list[int]) -> Catch:
        true = np.array([row for row in alerted if self.onsets[row] >= 0], int)
        onsets, first = np.unique(self.onsets[true], return_index=True)
        delays = self.rows["elapsed"][true[first]] - self.rows["elapsed"][onsets]
        return Catch(delays.tolist(), len(paged), int(np.count_nonzero(self.onsets[paged] < 0)))
