"""What a batch of records came to."""

from dataclasses import dataclass, field

from detectors.arrays import Floats, Ints
from stream.events.records import Reject
from stream.pipeline.alert import Alert


@dataclass
class Scored:
    """Consecutive events that were held against one threshold."""

    offsets: Ints
    times: Floats
    scores: Floats  # NaN while warming up
    threshold: float


@dataclass
class Outcome:
    alerts: list[Alert] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    scored: list[Scored] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the log
    warnings: list[str] = field(default_factory=list)
    events: int = 0
    tombstones: int = 0
    retrains: int = 0
    evicted: int = 0
