"""The windows that are open."""

from typing import Any

import numpy as np

from stream.pipeline.windows.distinct import Distinct
from stream.pipeline.windows.panes import CELL, Panes
from stream.pipeline.windows.percentiles import Percentiles
from stream.pipeline.windows.windows import Windows
from stream.state.members import Members, Plain, pick
from stream.state.section import Section


def to_state(windows: Windows) -> Plain:
    return {
        "panes": pick(windows.panes, "cells", "moments", "newest", "count"),
        "distinct": {name: _distinct_to_state(distinct) for name, distinct in windows.distinct.items()},
        "percentiles": {j: _percentiles_to_state(sketch) for j, sketch in windows.percentiles.items()},
        "columns": windows.columns,
    } | pick(windows, "usual", "latest", "now", "first_open", "first_whole", "last_closed", "elapsed_panes", "late")


def from_state(state: Members) -> Windows:
    return Windows(
        panes=_panes(state.part("panes")),
        distinct={name: _distinct(part) for name, part in state.keyed_parts("distinct")},
        percentiles={j: _percentiles(part) for j, part in state.keyed_parts("percentiles")},
        columns=state.get("columns", list[int]),
        usual=state.array("usual", np.float64),
        latest=state.get("latest", dict[int, bytes | None]),
        now=state.get("now", float),
        first_open=state.get("first_open", int),
        first_whole=state.get("first_whole", int),
        last_closed=state.get("last_closed", int | None),
        elapsed_panes=state.get("elapsed_panes", int),
        late=state.get("late", int),
    )


def _panes(state: Members) -> Panes:
    return Panes(
        cells=state.array("cells", CELL),
        moments=state.array("moments", np.float64),
        newest=state.array("newest", np.int64),
        count=state.get("count", int),
    )


def _distinct_to_state(distinct: Distinct) -> Plain:
    return pick(distinct, "cells", "hashes", "untidy") | {"pending": _named(distinct.pending)}


def _distinct(state: Members) -> Distinct:
    return Distinct(
        cells=state.array("cells", np.int64),
        hashes=state.array("hashes", np.int64),
        pending=[(part.array("cells", np.int64), part.array("hashes", np.int64)) for part in state.parts("pending")],
        untidy=state.get("untidy", int),
    )


def _percentiles_to_state(sketch: Percentiles) -> Plain:
    sketch.tidy()
    return pick(sketch, "entries", "counts")


def _percentiles(state: Members) -> Percentiles:
    return Percentiles(state.array("entries", np.int64), state.array("counts", np.int64))


def _named(pending: list[Any]) -> list[Plain]:
    return [{"cells": cells, "hashes": hashes} for cells, hashes in pending]


def _from_1(old: Plain) -> Plain:
    """Version 1 held pending arrays as unnamed pairs, and took its columns from the settings."""
    for distinct in old["distinct"].values():
        distinct["pending"] = _named(distinct["pending"])
    return old | {"percentiles": {}, "columns": []}


WINDOWS = Section("windows", 2, to_state, from_state, {1: _from_1})
