"""What a worker is asked to do."""

from dataclasses import dataclass

from stream.settings import Settings


@dataclass(frozen=True)
class Job:
    topic: str
    partitions: int
    group: str
    alerts_topic: str
    dead_topic: str
    settings: Settings
    from_beginning: bool = False
    exit_at_end: bool = False
