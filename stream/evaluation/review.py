"""Follows a replay, to say afterwards how it did."""

from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.errors import BadSetting
from stream.evaluation.accuracy import Accuracy
from stream.evaluation.labels import Labels
from stream.evaluation.top import Top
from stream.evaluation.track import Track
from stream.formats.records import Records
from stream.pipeline.result import BatchResult


class Review:
    """Without a label, it takes the same memory for any input."""

    def __init__(self, settings: Settings, label: str | None, top: int) -> None:
        self.settings, self.label, self.top = settings, label, Top(top)
        self.tracks: dict[Origin, Track] = {}

    def add(self, origin: Origin, records: Records, outcome: BatchResult) -> None:
        for scored in outcome.scored:
            self.top.add(origin.partition, scored)
        if self.label:
            if origin not in self.tracks:
                self.tracks[origin] = Track(Labels(self.label, self.settings))
            self.tracks[origin].labels.read(records)
            self.tracks[origin].add(outcome)

    def accuracy(self) -> Accuracy | None:
        """Only at the end is a label known to be absent, since ordinary events need not have one."""
        complaints = [track.labels.complaint for track in self.tracks.values()]
        if complaints and all(complaints):
            raise BadSetting(complaints[0])
        return Accuracy.of(self.tracks) if self.tracks else None
