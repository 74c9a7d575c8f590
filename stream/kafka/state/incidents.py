"""The incidents that subscribers hold open.

A replay finds the same ones, unless an upgrade scores differently or its records are gone. Then these count.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from stream.alerts.message import Alert, hashed
from stream.kafka.state.format import INCIDENT, Change, decode, encode


class OpenIncidents:
    def __init__(self, records: Mapping[str, bytes]) -> None:
        stored = (decode(value, Alert) for key, value in records.items() if key.startswith(INCIDENT))
        self.latest = {alert.incident: alert for alert in stored}

    def admit(self, alert: Alert) -> tuple[list[Alert], list[Change]]:
        """What to publish of this alert, and how that changes the state."""
        if alert.kind == "drift":
            return [alert], []
        key, before = INCIDENT + alert.incident, self.latest.get(alert.incident)
        if alert.status == "resolved":
            if not self.latest.pop(alert.incident, None):
                return [], []
            return [_with_last_id(alert) if before and before.id == alert.id else alert], [(key, None)]
        if before and before.id == alert.id:
            return [], []
        self.latest[alert.incident] = alert
        return [alert], [(key, encode(alert))]

    def counterparts(self, followed: Sequence[Alert]) -> dict[str, Alert]:
        """For each followed incident that was never published, the published one of its kind and key that is not
        followed. They are one incident, which an earlier release named or timed differently.
        """
        alive = {alert.incident for alert in followed}
        orphans = {_subject(alert): alert for incident, alert in self.latest.items() if incident not in alive}
        unknown = (alert for alert in followed if alert.incident not in self.latest)
        return {alert.incident: orphans.pop(_subject(alert)) for alert in unknown if _subject(alert) in orphans}

    def abandoned(self, followed: Iterable[Alert]) -> list[Alert]:
        """An ending for each incident that the pipeline does not follow, and so would never end."""
        alive = {alert.incident for alert in followed}
        return [_expired(alert) for incident, alert in sorted(self.latest.items()) if incident not in alive]


def _subject(alert: Alert) -> object:
    return alert.kind, alert.key, alert.storm is None


def _expired(alert: Alert) -> Alert:
    summary = "the detector has lost track of this incident, so it is closed"
    about = f"{alert.key}: " if alert.key else ""
    return _with_last_id(replace(alert, status="resolved", reason="expired", summary=about + summary))


def _with_last_id(alert: Alert) -> Alert:
    """An id that no earlier message of the incident has."""
    return replace(alert, id=hashed(alert.incident, "last"))
