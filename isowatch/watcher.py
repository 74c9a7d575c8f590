"""The detector of `isowatch run` and `replay`, fed from Python."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from isowatch.frames import batches
from isowatch.result import Result, result_of
from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.errors import BadSetting
from stream.pipeline.checks import check, missing_inputs
from stream.pipeline.pipeline import Pipeline
from stream.pipeline.result import BatchResult
from stream.reference import new_pipeline
from stream.state import container, snapshot
from stream.state.members import Members, Plain
from stream.state.section import Section

GROUP = "replay"  # as in `isowatch replay`, so that both give an alert the same id


class Watcher:
    """Scores rows in the order given, and learns from them. How they are split into frames changes nothing.

    `settings` are those of a config file, such as `key="host"` or `window="1m"`. `topic` names the source in alerts.
    Raises `BadSetting` if one is wrong.
    """

    def __init__(self, *, topic: str = "events", **settings: Any) -> None:
        self._start(new_pipeline(Settings.parse(settings), Origin(topic, GROUP)), 0)

    @property
    def offset(self) -> int:
        """The number of rows so far. An alert's `source.offset` counts rows from the first one ever given."""
        return self._offset

    def process(self, frame: Any, *, explain: bool = False) -> Result:
        """`frame` is a pandas, Polars or Arrow table, or a list of dicts. Columns are matched by name.

        With `explain`, the result's `flagged` describes every anomalous row.
        """
        first, parts = self._offset, []
        for records in batches(frame, first):
            parts.append(self._pipeline.process(records, explain))
            self._offset += len(records.offsets)
        batch = BatchResult.joined(parts)
        for message in (*batch.warnings, self._unmet_setting()):
            if message and message not in self._warned:
                self._warned.add(message)
                warnings.warn(message, stacklevel=2)
        return result_of(batch, first, self._offset - first)

    def save(self) -> bytes:
        """The settings and all that has been learned. This and later releases can restore it."""
        return container.pack(SECTION.write(self))

    @classmethod
    def restore(cls, saved: bytes) -> Self:
        """Goes on exactly as the saved watcher would. `saved` is no pickle. Raises `Failure` if it is damaged."""
        watcher = cls.__new__(cls)
        watcher._start(*SECTION.read(container.unpack(saved, {})))
        return watcher

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return self.restore, (self.save(),)

    def _start(self, pipeline: Pipeline, offset: int) -> None:
        self._pipeline, self._offset, self._warned = pipeline, offset, set[str]()

    def _unmet_setting(self) -> str | None:
        """One that names a field which no row has had. A later frame may yet bring it, so this is only a warning."""
        try:
            check(self._pipeline.schema, self._pipeline.settings)
        except BadSetting as error:
            return str(error)
        return missing_inputs(self._pipeline.schema, self._pipeline.settings)


def _to_state(watcher: Watcher) -> Plain:
    return {"pipeline": np.frombuffer(snapshot.save(watcher._pipeline), np.uint8), "offset": watcher.offset}


def _from_state(state: Members) -> tuple[Pipeline, int]:
    return snapshot.restore(state.array("pipeline", np.uint8).tobytes()), state.get("offset", int)


SECTION: Section[Any] = Section("watcher", 1, _to_state, _from_state)
