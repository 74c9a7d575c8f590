"""Finds the row that raised an alert."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from detectors.incidents.outliers import Transition
from stream.alerts.message import Alert
from stream.pipeline.builder import shown
from stream.pipeline.result import Scored


class Cause(NamedTuple):
    stretch: int  # among an outcome's scored
    row: int
    source: int  # whose baselines judged it
    incident: int


def causes(stretches: list[Scored], alerts: Iterable[Alert]) -> Iterator[tuple[Alert, Cause]]:
    """For the alerts that open or worsen one key's outlier. Offsets cannot tell, since many windows share one."""
    by_key: dict[str | None, deque[Cause]] = defaultdict(deque)
    for stretch, scored in enumerate(stretches):
        for row, _, kind, incident, _ in scored.detail.judged.transitions.tolist() if scored.detail else ():
            if scored.detail and kind in (Transition.OPENED, Transition.WORSENED):
                cause = Cause(stretch, row, int(scored.detail.rows.baseline_slots[row]), incident)
                by_key[shown(scored.keys[row]) if scored.keys else None].append(cause)
    for alert in alerts:
        if alert.status == "firing" and alert.kind == "outlier" and not alert.storm and by_key[alert.key]:
            yield alert, by_key[alert.key].popleft()
