"""Prints the JSON Schema of an alert, which is shipped as alert.schema.json."""

import json
from typing import Any

import msgspec

from stream.alerts.message import Alert

HASH, TIME = {"pattern": "^[0-9a-f]{16}$"}, {"format": "date-time"}
# What the types cannot say. Members may be added within a version, so the schema allows unknown ones.
MEMBERS: dict[str, tuple[str, dict[str, Any]]] = {
    "version": ("Raised only by a change that could break a subscriber.", {"const": 1}),
    "id": ("Names this message. A repeat has the same id.", HASH),
    "incident": ("Shared by the messages of one incident. It is also their Kafka key.", HASH),
    "status": ("Firing when an incident opens or gets clearly worse, then resolved once. Drift never resolves.", {}),
    "reason": ("Why it is resolved.", {}),
    "kind": ("Unusual values, a key or partition that has stopped, or a change in ordinary events.", {}),
    "severity": ("Info should wake nobody. A resolved message repeats the last severity.", {}),
    "key": ("Null without --key, and for what concerns many keys.", {}),
    "labels": ("The parts of the key, and the tags of the blamed series.", {}),
    "time": ("Event time of the record, or the end of the window.", TIME),
    "since": ("Event time at which the incident opened.", TIME),
    "score": ("Higher is more anomalous. For a silence, its length over its limit.", {}),
    "threshold": ("The score above which an event was anomalous at the time.", {}),
    "summary": ("One sentence for people. Its wording may change, and it holds text from the events.", {}),
    "fields": ("Most to blame first, in the events' own names and units.", {}),
    "votes": ("Each detector's own verdict.", {}),
    "source": ("The record that raised this message. For a window, the one that closed it.", {}),
    "storm": ("On the one page for many keys that failed together.", {}),
    "window": ("With --window: its span, and this key's records in it.", {}),
    "kept": ("The --keep fields.", {}),
    "detector": ("What is needed to replay it: the group, the release and a hash of the settings.", {}),
}


def schema() -> dict[str, Any]:
    parts = msgspec.json.schema(Alert)["$defs"]
    alert = parts.pop("Alert")
    for name, (description, limits) in MEMBERS.items():
        alert["properties"][name] |= {"description": description, **limits}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **alert, "$defs": parts}


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
