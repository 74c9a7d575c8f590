"""The CSV file of `replay --scores`."""

import re
from functools import lru_cache
from typing import Any, BinaryIO

import numpy as np

from detectors.arrays import Floats
from stream.config.settings import Settings
from stream.formats.records import Category
from stream.formats.series import shown
from stream.pipeline.result import Scored

# A spreadsheet would run these as formulas, or turn them into numbers and dates that read differently.
NOT_LEFT_ALONE = re.compile(r"\s*[=+\-@']|[\t\r\n]|(?!(0|[1-9]\d{0,10})\Z)[\d.,:/ -]+([eE][-+]?\d+)?\Z")
SEPARATORS = re.compile(r'[",;\t\r\n]')


class ScoreWriter:
    def __init__(self, file: BinaryIO, settings: Settings) -> None:
        self.file, self.keyed = file, bool(settings.key)
        header = "partition,offset,time,score,threshold,anomalous"
        header += ",count,first_offset,last_offset" if settings.window else ""
        # Only named aggregates are known before the first row.
        self.named = [formula.name for formula in settings.formulas if formula.name not in settings.ignore]
        names = [f"{name}.value" if name in (*header.split(","), "key") else name for name in self.named]
        file.write(",".join([header, *map(as_text, names), *["key"] * self.keyed]).encode() + b"\n")

    def write(self, partition: int, stretches: list[Scored]) -> None:
        for scored in stretches:
            threshold = f"{scored.threshold:.4f}" if scored.threshold < np.inf else ""
            row = f"{partition},%d,%s,%.6f,{threshold},%d"
            columns: list[Any] = [scored.offsets, _iso(scored.times), scored.scores, scored.scores > scored.threshold]
            if windows := scored.windows:
                row += ",%d,%d,%d" + ",%.15g" * len(self.named)
                columns += [windows.counts, *windows.offsets.T, *windows.values.T[: len(self.named)]]
            cells = zip(*(column.tolist() for column in columns), strict=True)
            lines = "\n".join(map(row.__mod__, cells)).replace("nan", "").replace("NaT", "").splitlines()
            if self.keyed:
                lines = list(map(",".join, zip(lines, map(_key, scored.keys or ()), strict=True)))
            self.file.write("\n".join([*lines, ""]).encode())


def as_text(text: str) -> str:
    """A cell that a spreadsheet shows as this text. A leading apostrophe is the mark for that."""
    text = f"'{text}" if NOT_LEFT_ALONE.match(text) else text
    return '"' + text.replace('"', '""') + '"' if SEPARATORS.search(text) else text


@lru_cache(maxsize=1 << 17)
def _key(key: Category) -> str:
    return as_text(shown(key) or "")


def _iso(seconds: Floats) -> Any:
    return np.datetime_as_string((seconds * 1000).round().astype("datetime64[ms]"), timezone="UTC")
