"""The CSV file of `replay --scores`."""

import re
from functools import lru_cache
from itertools import repeat
from typing import Any, BinaryIO

import numpy as np

from detectors.arrays import Floats
from stream.cli.locator import Locator
from stream.config.settings import Settings
from stream.formats.records import Category
from stream.formats.series import shown, split_series, with_tags
from stream.pipeline.result import Scored

# A spreadsheet would run these as formulas, or turn them into numbers and dates that read differently.
NOT_LEFT_ALONE = re.compile(r"\s*[=+\-@']|[\t\r\n]|(?!(0|[1-9]\d{0,10})\Z)[\d.,:/ -]+([eE][-+]?\d+)?\Z")
SEPARATORS = re.compile(r'[",;\t\r\n]')


class ScoreWriter:
    """The header waits for the first row, since a metric format adds columns."""

    def __init__(self, file: BinaryIO, settings: Settings, locator: Locator) -> None:
        self.locator = locator
        self.file, self.settings, self.begun, self.metrics = file, settings, False, False
        # Only named aggregates are known before the first row.
        self.named = [formula.name for formula in settings.formulas if formula.name not in settings.ignore]

    def write(self, partition: int, stretches: list[Scored], *, metrics: bool) -> None:
        for scored in filter(len, stretches):
            self._begin(metrics)
            threshold = f"{scored.threshold:.4f}" if scored.threshold < np.inf else ""
            row = f"%d,%d,%s,%.6f,{threshold},%d"
            columns: list[Any] = [
                *self.locator.many(partition, scored.offsets),
                _iso(scored.times),
                scored.scores,
                scored.scores > scored.threshold,
            ]
            if windows := scored.windows:
                row += ",%d,%d,%d" + ",%.15g" * len(self.named)
                columns += [windows.counts, *windows.offsets.T, *windows.values.T[: len(self.named)]]
            elif self.metrics:
                row += ",%d"
                columns.append(np.zeros(len(scored), int) if scored.indexes is None else scored.indexes)
            cells = zip(*(column.tolist() for column in columns), strict=True)
            lines = "\n".join(map(row.__mod__, cells)).replace("nan", "").replace("NaT", "").splitlines()
            if self.metrics:
                lines = list(map(",".join, zip(lines, map(_series, scored.series or repeat(None)), strict=False)))
            if self.settings.key:
                lines = list(map(",".join, zip(lines, map(_key, scored.keys or repeat(None)), strict=False)))
            self.file.write("\n".join([*lines, ""]).encode())

    def close(self) -> None:
        self._begin(metrics=False)

    def _begin(self, metrics: bool) -> None:
        if self.begun:
            return
        self.begun, self.metrics = True, metrics
        header = ["partition", "offset", "time", "score", "threshold", "anomalous"]
        header += ["count", "first_offset", "last_offset"] if self.settings.window else ["index"] * metrics
        last = ["series"] * metrics + ["key"] * bool(self.settings.key)
        names = [f"{name}.value" if name in (*header, *last, "key") else name for name in self.named]
        self.file.write(",".join([*header, *map(as_text, names), *last]).encode() + b"\n")


def as_text(text: str) -> str:
    """A cell that a spreadsheet shows as this text. A leading apostrophe is the mark for that."""
    text = f"'{text}" if NOT_LEFT_ALONE.match(text) else text
    return '"' + text.replace('"', '""') + '"' if SEPARATORS.search(text) else text


@lru_cache(maxsize=1 << 17)
def _key(key: Category) -> str:
    return as_text(shown(key) or "")


@lru_cache(maxsize=1 << 16)
def _series(series: Category) -> str:
    return as_text(with_tags(*split_series(str(series or ""))))


def _iso(seconds: Floats) -> Any:
    return np.datetime_as_string((seconds * 1000).round().astype("datetime64[ms]"), timezone="UTC")
