"""Labelled Parquet files, arranged as the topics that are replayed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from benchmarks.accuracy.measures import Result
from detectors.arrays import DAY, Flags, Floats, Ints

CUSTOMER, SERIES = "customer", "series"  # the key of a file that has one, and of a fleet
MICROSECONDS = 1_000_000
WEEK = int(7 * DAY * MICROSECONDS)
FIRST_MONDAY = int(np.datetime64("2024-01-01", "us").astype(np.int64))


class Detection(NamedTuple):
    scores: Floats  # for each row; NaN where it was given none
    pagings: list[Ints]  # the rows that page, for each threshold tried


@dataclass
class Topic:
    events: pa.Table  # in time order, without the labels
    key: str | None
    files: Ints  # (row): the number of the file that it came from
    labels: Ints
    scored: Flags

    @property
    def seconds(self) -> Floats:
        return _microseconds(self.events) / MICROSECONDS

    @property
    def slots(self) -> Ints:
        return _codes(self.events[self.key]) if self.key else np.zeros(len(self.events), np.int64)

    @property
    def fields(self) -> list[pa.ChunkedArray]:
        return [self.events[name] for name in self.events.column_names if name not in ("timestamp", self.key)]

    @property
    def numbers(self) -> Floats:
        """(row, field). Text is numbered in the order in which it appears."""
        columns = [_codes(column) if is_text(column) else column.to_numpy() for column in self.fields]
        return np.stack(columns, axis=1, dtype=np.float64)

    def rows_by_file(self) -> list[Ints]:
        return [np.flatnonzero(self.files == file) for file in np.unique(self.files)]

    def results(self, found: Detection) -> list[list[Result]]:
        """(file, threshold tried), with rows counted within the file."""
        return [
            [
                Result(self.labels[rows], self.scored[rows], found.scores[rows], own)
                for own in (rows.searchsorted(np.sort(pages[np.isin(pages, rows)])) for pages in found.pagings)
            ]
            for rows in self.rows_by_file()
        ]


@cache
def topics(folder: Path, fleet: bool) -> list[Topic]:
    """One for each file or, as a fleet, one for each source of files."""
    tables = {path.stem: parquet.read_table(path) for path in sorted(folder.glob("*.parquet"))}
    if not fleet:
        return [
            _topic(table, CUSTOMER if CUSTOMER in table.column_names else None, np.zeros(len(table), np.int64))
            for table in tables.values()
        ]
    sources: dict[str, dict[str, pa.Table]] = {}
    for name, table in tables.items():  # wide files share the meaning of their columns only within a source
        sources.setdefault("" if "value" in table.column_names else name.partition("-")[0], {})[name] = table
    return [_fleet(source) for source in sources.values()]


def _fleet(tables: dict[str, pa.Table]) -> Topic:
    """Each file is a key. It is moved by whole weeks, so that all overlap and keep their weekdays and hours."""
    moved = []
    for name, table in tables.items():
        times = np.maximum.accumulate(_microseconds(table))
        times -= (times[0] - FIRST_MONDAY) // WEEK * WEEK
        timed = table.drop_columns("timestamp").add_column(0, "timestamp", pa.array(times, pa.timestamp("us")))
        moved.append(timed.append_column(SERIES, pa.repeat(name, len(table))))
    joined = pa.concat_tables(moved, promote_options="permissive")
    order = _microseconds(joined).argsort(kind="stable")
    return _topic(joined.take(order), SERIES, _numbered(moved)[order])


def _topic(table: pa.Table, key: str | None, files: Ints) -> Topic:
    labels, scored = table["label"].to_numpy(), table["scored"].to_numpy()
    return Topic(table.drop_columns(["label", "scored"]), key, files, labels, scored)


def _numbered(tables: Sequence[pa.Table]) -> Ints:
    return np.repeat(np.arange(len(tables)), [len(table) for table in tables])


def _microseconds(table: pa.Table) -> Ints:
    times: Ints = table["timestamp"].to_numpy().astype("datetime64[us]").astype(np.int64)
    return times


def _codes(column: pa.ChunkedArray) -> Ints:
    """From 1, since 0 stands for no key."""
    return np.asarray(compute.index_in(column, column.unique()), np.int64) + 1


def is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())
