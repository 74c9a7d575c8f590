"""Pipelines whose normal is fixed to a known-good file."""

from collections import deque
from functools import cache

from stream.alerts.tracker import Origin
from stream.config.settings import Settings
from stream.errors import BadSetting
from stream.formats.files import read_records
from stream.pipeline.checks import check
from stream.pipeline.pipeline import Pipeline
from stream.state import snapshot

LEAST_ROWS = 128


def new_pipeline(settings: Settings, origin: Origin) -> Pipeline:
    """One that starts from nothing or, under --reference, from what the file taught."""
    if not settings.reference:
        return Pipeline.new(settings, origin)
    pipeline = snapshot.restore(taught(settings))
    pipeline.fix_normal(origin)
    return pipeline


@cache
def taught(settings: Settings) -> bytes:
    pipeline = Pipeline.new(settings, Origin("", ""))
    for records in read_records(settings.reference or "", exact=[*settings.key_fields, *settings.keep]):
        deque(pipeline.stream(records), maxlen=0)
    check(pipeline.schema, settings)
    if pipeline.model.position < LEAST_ROWS:
        raise BadSetting(
            f"{settings.reference} is too short to say what is normal. Give some hundreds of events or windows."
        )
    return snapshot.save(pipeline)
