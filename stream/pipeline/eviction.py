"""Keeps a partition's state within its limits, by forgetting what has been idle longest.

Sizes are computed from counts, and checked at fixed places in the stream, so a replay evicts the same keys.
"""

from typing import TYPE_CHECKING

import numpy as np

from stream.pipeline.result import BatchResult
from stream.pipeline.windows.distinct import EXACT
from stream.pipeline.windows.panes import CELL, COUNT, MOMENTS
from stream.pipeline.windows.plan import OFFSET

if TYPE_CHECKING:
    from stream.pipeline.pipeline import Pipeline

MOST_KEYS, MOST_SERIES, MOST_CATEGORIES = 1_000_000, 1_000_000, 50_000
EVICTION_ROWS, FEWEST_ROWS = 16_384, 32  # between checks
# Of a memory limit, in bytes:
RESERVED = 500_000_000  # the interpreter, its libraries, and batches on their way in and out
COPIES = 3  # of the state at once: itself, a snapshot's chunks, and the snapshot whole
# Estimates, in bytes:
NEW_FIELD = 160  # of a new key's baseline
KEY = 200  # beside its baselines and name: its cadence, and its place among the incidents
INCIDENT = 4000
KEPT_RECORD = 1000
BUCKET = 60  # of a histogram
TRAINING_CELL = 32  # for each field and row of the training window

TOO_SMALL = (
    "--memory-limit is too small for so many partitions and fields, and may be exceeded: their training windows alone "
    "fill it. Raise it, lower --train-rows, or score fewer --fields."
)
EVICTING = (
    "The state has reached its share of --memory-limit, so the longest-idle keys are evicted and will be learned anew. "
    "A higher limit would keep them."
)


def memory_share(limit: int, partitions: int) -> int:
    """The bytes that each partition's state may take, so that one process can hold them all."""
    return max((limit - RESERVED) // COPIES // partitions, 1)


def _evictable_bytes(pipeline: "Pipeline", result: BatchResult) -> int:
    """The share less the training window, which cannot be evicted. Keys keep a quarter, or none would be learned."""
    training = TRAINING_CELL * pipeline.settings.train_rows * pipeline.model.n_fields
    if pipeline.memory and pipeline.memory - training < pipeline.memory // 4:
        result.warnings.append(TOO_SMALL)
    return max(pipeline.memory - training, pipeline.memory // 4)


def interval(pipeline: "Pipeline") -> int:
    """The rows between calls of `evict`: a power of two, so few that new keys add at most an eighth to the state."""
    if not pipeline.memory:
        return EVICTION_ROWS
    rows = pipeline.memory // 8 // (KEY + NEW_FIELD * (len(pipeline.schema.columns) + 1))
    return min(1 << max(rows, FEWEST_ROWS).bit_length() - 1, EVICTION_ROWS)


def evict(pipeline: "Pipeline", offset: int, result: BatchResult) -> None:
    """`offset` is that of the latest row."""
    if (span := pipeline.settings.span) and not pipeline.clock.in_doubt:
        pipeline.windows.drop_strays(span)
    memory, categories = _evictable_bytes(pipeline, result), pipeline.categories
    for j, names in categories.items():
        room = memory / 4 / len(categories) if memory else np.inf
        most = len(names) * room / names.nbytes if names.nbytes > room else np.inf
        pipeline.model.rarities[j].forget(names.evict(int(min(most, MOST_CATEGORIES))))
    _evict_keys(pipeline, MOST_KEYS, MOST_SERIES, offset, result)
    while memory and (used := state_bytes(pipeline)) > memory and (keys := len(pipeline.keys)) + len(pipeline.series):
        # Where keys have several series, those are what takes the room, and a key goes only if its own part is large.
        series, kept = len(pipeline.series), memory / used
        spare_keys = series and pipeline.keys.nbytes + KEY * keys < memory / 4
        _evict_keys(pipeline, keys if spare_keys else int(kept * keys), int(kept * series), offset, result)
        result.warnings.append(EVICTING)


def state_bytes(pipeline: "Pipeline") -> int:
    """Of what grows with the data."""
    names = (pipeline.keys, pipeline.series.ids, *pipeline.categories.values())
    return (
        pipeline.model.nbytes(len(pipeline.series) or len(pipeline.keys))
        + sum(each.nbytes for each in names)
        + KEY * len(pipeline.keys)
        + INCIDENT * len(pipeline.tracker.open)
        + BUCKET * pipeline.histograms.size
        + _window_bytes(pipeline)
    )


def _window_bytes(pipeline: "Pipeline") -> int:
    panes, sketches = pipeline.windows.panes, len(pipeline.windows.distinct) + len(pipeline.windows.percentiles)
    if not panes.count:
        return 0
    cell = CELL.itemsize + 8 * MOMENTS * panes.moments.shape[1] + KEPT_RECORD * bool(pipeline.settings.keep)
    # A sketch has at most an entry for each event, and seldom more than EXACT. Its true size depends on batching.
    entries = int(np.minimum(panes.moments[: panes.count, OFFSET, COUNT], EXACT).sum()) if sketches else 0
    return int(cell * panes.count + 16 * entries * sketches)


def _evict_keys(pipeline: "Pipeline", most_keys: int, most_series: int, offset: int, result: BatchResult) -> None:
    keys = pipeline.keys.evict(most_keys)
    sources = pipeline.series.evict(most_series, keys) if len(pipeline.series) else keys
    if len(sources):
        pipeline.windows.forget(sources)
        pipeline.model.forget_sources(sources)
    if len(keys):
        outliers, silences = pipeline.model.forget_keys(keys), pipeline.silence.forget(keys)
        result.alerts += pipeline.tracker.expire(outliers, silences, offset, pipeline.now)
    result.evicted += max(len(keys), len(sources))
