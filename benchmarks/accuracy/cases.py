"""One labelled Parquet file, as each kind of detector reads it."""

import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from detectors.arrays import Floats, Ints
from stream.formats.files import read_events

KEY = "customer"
CUT_CASES, CUT_KEYS, CUT_ROWS = 4, 8, 30_000
CUT = f"one case in {CUT_CASES}, and of each the first {CUT_ROWS:,} rows or, if it has keys, one key in {CUT_KEYS}"


class Case:
    def __init__(self, path: Path, cut: bool) -> None:
        rows = parquet.read_table(path)
        self.key = KEY if KEY in rows.column_names else None
        if cut:
            rows = rows.filter(_codes(rows[KEY]) % CUT_KEYS == 0) if self.key else rows.slice(0, CUT_ROWS)
        self.labels, self.scored = rows["label"].to_numpy(), rows["scored"].to_numpy()
        self.events = rows.drop_columns(["label", "scored"])

    @cached_property
    def batches(self) -> list[list[bytes]]:
        """The events as `replay` would hand them to its pipeline."""
        with tempfile.NamedTemporaryFile() as file:
            parquet.write_table(self.events, file.name)
            return list(read_events(file.name, exact=[KEY]))

    @cached_property
    def numbers(self) -> Floats:
        """(row, field), without the time and the key. Text is numbered in the order in which it appears."""
        columns = (self.events[name] for name in self.events.column_names if name not in ("timestamp", KEY))
        texts = pa.string(), pa.large_string()
        numbers = [_codes(column) if column.type in texts else column.to_numpy() for column in columns]
        return np.nan_to_num(np.stack(numbers, axis=1, dtype=np.float64))


def _codes(column: pa.ChunkedArray) -> Ints:
    return np.asarray(compute.index_in(column, column.unique()), np.int64)
