"""The message that subscribers read."""

import hashlib
from typing import Any, Literal

from msgspec import Struct

from stream.formats.records import Category

Severity = Literal["info", "warning", "critical"]
Reason = Literal["recovered", "new_normal", "expired"]


class Blamed(Struct, frozen=True, omit_defaults=True):
    name: str
    value: float | Category
    expected: float | Category
    low: float | None
    high: float | None
    share: float
    pattern: str  # what was odd about it, such as `level` or `stuck`
    labels: dict[str, str] | None = None  # the tags that tell its series from the key's others


class Vote(Struct, frozen=True):
    """One detector's own verdict."""

    name: str
    score: float
    anomalous: bool


class Storm(Struct, frozen=True):
    """Many keys that failed together."""

    keys: int
    worst: tuple[str | None, ...]


class Source(Struct, frozen=True, omit_defaults=True):
    topic: str
    partition: int
    offset: int
    index: int = 0  # of the reading, in a record that holds several


class Window(Struct, frozen=True):
    start: str
    end: str
    count: int
    first_offset: int
    last_offset: int


class Detector(Struct, frozen=True):
    group: str
    release: str
    settings: str


class Alert(Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: int
    id: str
    incident: str
    status: Literal["firing", "resolved"]
    reason: Reason | None = None
    kind: Literal["outlier", "silence", "drift"]
    severity: Severity
    key: str | None
    labels: dict[str, str] | None = None
    time: str
    since: str
    score: float
    threshold: float
    summary: str
    fields: tuple[Blamed, ...]
    votes: tuple[Vote, ...] = ()
    source: Source
    storm: Storm | None = None
    window: Window | None = None
    kept: dict[str, Any] | None = None
    detector: Detector

    @property
    def opens(self) -> bool:
        return self.id == hashed(self.incident, 0)

    @property
    def pages(self) -> bool:
        return self.status == "firing" and self.severity != "info"


class Flagged(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One anomalous event or window, for an analyst's review."""

    version: int
    id: str
    key: str | None
    labels: dict[str, str] | None = None
    time: str
    score: float
    threshold: float
    summary: str
    fields: tuple[Blamed, ...]
    votes: tuple[Vote, ...] = ()
    source: Source
    window: Window | None = None
    kept: dict[str, Any] | None = None
    detector: Detector


def hashed(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]
