"""Open incidents and storms. An alert is stored as it is published."""

from stream.alerts.message import Alert
from stream.alerts.storms import Wave
from stream.alerts.tracker import AlertTracker, Open, Origin
from stream.state.members import Members, Plain, pick
from stream.state.section import Section


def to_state(tracker: AlertTracker) -> Plain:
    return {
        "origin": pick(tracker.origin, "topic", "group", "partition", "partitions"),
        "settings_digest": tracker.settings_digest,
        "open": {slot: _open_to_state(incident) for slot, incident in tracker.open.items()},
        "waves": [
            pick(wave, "began", "latest", "span", "keys", "open", "worst", "crowded", "told") for wave in tracker.waves
        ],
        "storms": list(map(_open_to_state, tracker.storms)),
    }


def from_state(state: Members) -> AlertTracker:
    return AlertTracker(
        origin=_origin(state.part("origin")),
        settings_digest=state.get("settings_digest", str),
        open={slot: _open(part) for slot, part in state.keyed_parts("open")},
        waves=list(map(_wave, state.parts("waves"))),
        storms=list(map(_open, state.parts("storms"))),
    )


def _origin(state: Members) -> Origin:
    return Origin(
        topic=state.get("topic", str),
        group=state.get("group", str),
        partition=state.get("partition", int),
        partitions=state.get("partitions", int),
    )


def _open_to_state(incident: Open) -> Plain:
    return pick(incident, "latest", "began", "messages")


def _open(state: Members) -> Open:
    return Open(latest=state.get("latest", Alert), began=state.get("began", float), messages=state.get("messages", int))


def _wave(state: Members) -> Wave:
    return Wave(
        began=state.get("began", float),
        latest=state.get("latest", float),
        span=state.get("span", float),
        keys=state.get("keys", int),
        open=state.get("open", dict[int, None]),
        worst=state.get("worst", list[Alert]),
        crowded=state.get("crowded", float),
        told=state.get("told", bool),
    )


ALERTS = Section("alerts", 1, to_state, from_state)
