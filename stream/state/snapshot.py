"""Saves and restores a pipeline, section by section."""

from stream.errors import Failure
from stream.pipeline.pipeline import Pipeline
from stream.state import container, format1
from stream.state.sections.alerts import ALERTS
from stream.state.sections.backlog import BACKLOG
from stream.state.sections.clock import CLOCK
from stream.state.sections.histograms import HISTOGRAMS
from stream.state.sections.model import MODEL
from stream.state.sections.names import NAMES
from stream.state.sections.notices import NOTICES
from stream.state.sections.pipeline import PIPELINE
from stream.state.sections.schema import SCHEMA
from stream.state.sections.series import SERIES
from stream.state.sections.settings import SETTINGS
from stream.state.sections.silence import SILENCE
from stream.state.sections.windows import WINDOWS


def save(pipeline: Pipeline) -> bytes:
    return container.pack(
        SETTINGS.write(pipeline.settings)
        | MODEL.write(pipeline.model)
        | ALERTS.write(pipeline.tracker)
        | SCHEMA.write(pipeline.schema)
        | CLOCK.write(pipeline.clock)
        | NAMES.write((pipeline.keys, pipeline.categories))
        | SERIES.write(pipeline.series)
        | HISTOGRAMS.write(pipeline.histograms)
        | BACKLOG.write(pipeline.backlog)
        | WINDOWS.write(pipeline.windows)
        | SILENCE.write(pipeline.silence)
        | NOTICES.write(pipeline.notices)
        | PIPELINE.write(pipeline)
    )


def restore(saved: bytes) -> Pipeline:
    """Raises Failure if the bytes are damaged, or come from a later release."""
    stored = container.unpack(saved, older={1: format1.decode})
    settings = SETTINGS.read(stored)
    keys, categories = NAMES.read(stored)
    parts = {
        "settings": settings,
        "model": MODEL.read(stored, settings.options),
        "tracker": ALERTS.read(stored),
        "schema": SCHEMA.read(stored),
        "clock": CLOCK.read(stored),
        "keys": keys,
        "categories": categories,
        "series": SERIES.read(stored),
        "histograms": HISTOGRAMS.read(stored),
        "backlog": BACKLOG.read(stored),
        "windows": WINDOWS.read(stored),
        "silence": SILENCE.read(stored),
        "notices": NOTICES.read(stored),
    }
    pipeline = PIPELINE.read(stored, parts)
    for name in stored:
        raise Failure(f"The saved state has a section, {name}, that this release does not know. Upgrade isowatch.")
    return pipeline
