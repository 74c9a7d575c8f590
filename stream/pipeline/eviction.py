"""Keeps a partition's state within its limits."""

from typing import TYPE_CHECKING

from stream.pipeline.result import BatchResult

if TYPE_CHECKING:
    from stream.pipeline.pipeline import Pipeline

MOST_KEYS, MOST_SERIES, MOST_CATEGORIES = 1_000_000, 1_000_000, 50_000
EVICTION_ROWS = 16_384  # `evict` runs at multiples of this many rows of the stream, so batching changes nothing


def interval(pipeline: "Pipeline") -> int:
    return EVICTION_ROWS


def evict(pipeline: "Pipeline", offset: int, result: BatchResult) -> None:
    """Forget the longest idle categories, keys and series. `offset` is that of the latest row."""
    model, windows = pipeline.model, pipeline.windows
    for j, names in pipeline.categories.items():
        model.rarities[j].forget(names.evict(MOST_CATEGORIES))
    if (span := pipeline.settings.span) and not pipeline.clock.in_doubt:
        windows.drop_strays(span)
    keys = pipeline.keys.evict(MOST_KEYS)
    sources = pipeline.series.evict(MOST_SERIES, keys) if len(pipeline.series) else keys
    if len(sources):
        windows.forget(sources)
        model.forget_sources(sources)
    if len(keys):
        result.evicted += len(keys)
        outliers, silences = model.forget_keys(keys), pipeline.silence.forget(keys)
        result.alerts += pipeline.ledger.expire(outliers, silences, offset, pipeline.now)
