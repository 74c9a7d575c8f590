"""Many keys that fail together are one problem, and one page."""

import math
from dataclasses import dataclass, field

from stream.alerts.message import Alert

ALONE = 2  # keys of a wave that page for themselves, since nothing yet tells them from coincidence
SHORTEST, LONGEST = 10.0, 600.0  # seconds in which a next key counts as failing with the last: two reports' time
SPANS = 5  # after which a wave takes no more keys, so that it cannot swallow what is unrelated
NAMED = 5


@dataclass
class Wave:
    """Incidents that open in quick succession. Times are elapsed seconds."""

    began: float
    latest: float
    span: float
    keys: int = 0
    open: dict[int, None] = field(default_factory=dict)  # the slots of its incidents that have not ended
    worst: list[Alert] = field(default_factory=list)
    crowded: float = math.inf  # when it became a storm
    told: bool = False

    @property
    def due(self) -> float:
        """When to tell of it as a storm: once every key has had its turn to report."""
        return math.inf if self.told else max(self.began + self.span, self.crowded)

    def takes(self, time: float) -> bool:
        return time <= min(self.latest + self.span, self.began + SPANS * self.span)

    def add(self, slot: int, alert: Alert, time: float) -> None:
        self.keys, self.latest = self.keys + 1, time
        self.crowded = time if self.keys == ALONE + 1 else self.crowded
        self.open[slot] = None
        self.worst = sorted([*self.worst, alert], key=lambda alert: -alert.score)[:NAMED]


def span(gap: float, budget: float | None) -> float:
    """For keys that report every `gap` seconds. Pages that a budget asks for must seldom fall into one by chance."""
    return min(max(2 * gap, SHORTEST), LONGEST, 0.1 / budget if budget else LONGEST)
