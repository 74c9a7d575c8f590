"""The pipeline's own counters."""

from typing import Any

from stream.pipeline.pipeline import Pipeline
from stream.state.members import Members, Plain, pick
from stream.state.section import Section


def to_state(pipeline: Pipeline) -> Plain:
    return pick(pipeline, "events", "memory")


def from_state(state: Members, parts: dict[str, Any]) -> Pipeline:
    return Pipeline(**parts, events=state.get("events", int), memory=state.get("memory", int))


PIPELINE = Section("pipeline", 2, to_state, from_state, {1: lambda old: old | {"memory": 0}})
