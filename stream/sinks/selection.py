"""From the records of an alert topic to the alerts that a subscriber wants."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, get_args

import msgspec

from stream.alerts.message import Alert, Severity
from stream.errors import Failure
from stream.kafka.batches import Batch

SEVERITIES = get_args(Severity)  # the mildest first
MOST_NON_ALERTS = 100  # records that are no alerts, before any that is, after which this is taken for another topic

log = logging.getLogger(__name__)


class Published(NamedTuple):
    alert: Alert
    offset: int
    value: bytes  # as it is in the topic, with any members that a newer release has added
    partition: int = 0


@dataclass(frozen=True)
class Filter:
    least_severity: Severity = "info"
    keys: tuple[str, ...] = ()
    status: str | None = None

    def passes(self, alert: Alert) -> bool:
        # A storm or a silent partition pages in place of its keys, so whoever watches one of them needs it.
        for_many = alert.key is None and (alert.storm is not None or alert.kind == "silence")
        return (
            SEVERITIES.index(alert.severity) >= SEVERITIES.index(self.least_severity)
            and (not self.keys or alert.key in self.keys or for_many)
            and self.status in (None, alert.status)
        )


class Selection:
    def __init__(self, wanted: Filter) -> None:
        self.wanted, self.decoder = wanted, msgspec.json.Decoder(Alert)
        self.alerts = self.others = 0

    def of(self, batch: Batch) -> Iterator[Published]:
        for message in batch.messages:
            try:
                alert = self.decoder.decode(message.value() or b"")
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                self._pass_over(batch.partition, message.offset(), error)
                continue
            self.alerts += 1
            if self.wanted.passes(alert):
                yield Published(alert, message.offset(), message.value(), batch.partition)

    def _pass_over(self, partition: int, offset: int, error: Exception) -> None:
        self.others += 1
        if not self.alerts and self.others >= MOST_NON_ALERTS:
            raise Failure("This topic holds no alerts. Those of a topic T go to T.alerts by default.")
        if self.alerts or self.others == 1:
            log.warning("Partition %d, offset %d is no alert: %s", partition, offset, error)
