"""What a worker is asked to do."""

from dataclasses import dataclass
from typing import Any, Self

from stream.config.settings import Settings
from stream.errors import BadSetting


@dataclass(frozen=True)
class Job:
    topic: str
    group: str
    settings: Settings
    alerts_topic: str
    dead_topic: str
    state_topic: str = ""
    repartition_topic: str = ""
    flagged_topic: str | None = None
    repartition: str = "auto"
    from_beginning: bool = False
    exit_at_end: bool = False
    relearn: bool = False  # the user's consent to lose the models, where they cannot be kept
    exactly_once: bool = True
    ticks: bool = True
    memory_limit: int | None = None  # bytes, for the whole process

    @classmethod
    def from_flags(cls, topic: str, group: str | None, delivery: str, start: str = "now", **flags: Any) -> Self:
        group = group or f"isowatch.{topic}"
        usual = {
            "alerts_topic": f"{topic}.alerts",
            "dead_topic": f"{group}.dead",
            "state_topic": f"{group}.state",
            "repartition_topic": f"{group}.repartition",
        }
        flags |= {flag: flags.get(flag) or name for flag, name in usual.items()}
        flags["ticks"] = not (flags.pop("no_idle_ticks", False) or flags.get("exit_at_end"))
        job = cls(topic, group, from_beginning=start == "beginning", exactly_once=delivery == "exactly-once", **flags)
        names = [topic, job.state_topic, job.repartition_topic, *job.outputs]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise BadSetting(f"The topic {twice!r} is named for two purposes. Give each a topic of its own.")
        return job

    @property
    def outputs(self) -> list[str]:
        return [self.alerts_topic, self.dead_topic, *filter(None, [self.flagged_topic])]

    @property
    def needs_grouping(self) -> bool:
        """Whether it matters which partition an event is in."""
        return bool(self.settings.key or self.settings.window)

    @property
    def router_group(self) -> str:
        return f"{self.group}.router"
