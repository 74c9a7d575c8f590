"""Finds the row that raised an alert."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from detectors.incidents import Turn
from stream.alerts.message import Alert
from stream.pipeline.builder import shown
from stream.pipeline.result import Scored


class Cause(NamedTuple):
    stretch: int  # among an outcome's scored
    row: int
    slot: int


def causes(stretches: list[Scored], alerts: Iterable[Alert]) -> Iterator[tuple[Alert, Cause]]:
    """For the alerts that open or worsen one key's outlier. Offsets cannot tell, since many windows share one."""
    by_key: dict[str | None, deque[Cause]] = defaultdict(deque)
    for stretch, scored in enumerate(stretches):
        for row, slot, turn in scored.detail.verdicts.turns.tolist() if scored.detail else ():
            if turn in (Turn.OPENED, Turn.WORSENED):
                by_key[shown(scored.keys[row]) if scored.keys else None].append(Cause(stretch, row, slot))
    for alert in alerts:
        if alert.status == "firing" and alert.kind == "outlier" and not alert.storm and by_key[alert.key]:
            yield alert, by_key[alert.key].popleft()
