"""One partition while a worker owns it: its pipeline, and what that has given which is not yet committed."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from confluent_kafka import TopicPartition
from msgspec.structs import replace

from stream.alerts.message import Alert
from stream.formats.records import Records
from stream.kafka import serializers
from stream.kafka.batches import Batch
from stream.kafka.feed import Feed
from stream.kafka.publisher import Write
from stream.kafka.resume import UNTIL_TOLD, Past, Start, signature
from stream.kafka.serializers import Report
from stream.kafka.state.checkpoints import CheckpointWriter
from stream.kafka.state.format import Change, Tick
from stream.pipeline.result import BatchResult
from stream.telemetry.monitor import Monitor

log = logging.getLogger(__name__)


@dataclass
class Outbox:
    output: list[Write] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)  # those in the output

    def __bool__(self) -> bool:
        return bool(self.output or self.changes)


class Partition:
    """It first catches up in silence, to where the last owner committed or history ends. Then it is live."""

    def __init__(self, number: int, start: Start, feed: Feed, monitor: Monitor) -> None:
        self.number, self.feed, self.job, self.monitor = number, feed, feed.job, monitor
        self.pipeline, self.incidents, self.checkpoints = (
            start.pipeline,
            start.incidents,
            CheckpointWriter(start.checkpoint),
        )
        self.position, self.alert_from, self.past, self.ticks = (
            start.position,
            start.alert_from,
            start.past,
            start.ticks,
        )
        self.pending, self.sealed = (
            Outbox(),
            Outbox(),
        )  # what is sealed is tried until it is committed
        self.mark = start.committed  # the group's offset, to be committed with what is sealed
        self.live = False
        self.unpublished: dict[str, Alert] = {}  # the latest alert of each incident in history
        self.rebasing = False  # no replay leads from the snapshot in force to here, so all waits for the next one
        self.idle_seconds = 0.0
        monitor.recorder.attach(number, self.pipeline)
        self.process(Batch(number, [], self.position))

    @property
    def has_writes(self) -> bool:
        return bool(self.pending or self.sealed or self.checkpoints.upload)

    def process(self, batch: Batch) -> None:
        """If the batch cannot be translated, nothing has changed."""
        began, advances = time.thread_time(), batch.next_offset > self.position
        records = self.feed.records(batch)
        if batch.messages:
            self.idle_seconds = 0.0
        if not self.live:
            records = self._catch_up(batch, records)
        if len(records.values):
            self._take(self.pipeline.process(records, flag=bool(self.job.flagged_topic)), batch)
        if advances:
            self.position = batch.next_offset
            self.checkpoints.work += time.thread_time() - began

    def idle(self, end: int, seconds: float) -> None:
        """The log has ended at `end` for this much longer."""
        if not (self.live and self.position == end):
            return
        self.idle_seconds += seconds
        tick = Tick(self.position, self.pipeline.now + self.idle_seconds)
        if tick.time >= self.pipeline.due:
            began, self.idle_seconds = time.thread_time(), 0.0
            self.pending.changes.append(self.checkpoints.tick(tick))
            self.monitor.totals.ticks += 1
            result = self.pipeline.tick(tick.offset, tick.time, flag=bool(self.job.flagged_topic))
            self._take(result, Batch(self.number, [], self.position))
            self.checkpoints.work += time.thread_time() - began

    def snapshot(self) -> None:
        self.monitor.totals.snapshot_bytes = self.checkpoints.snapshot(self.pipeline, self.position)
        self.monitor.totals.snapshots += 1

    def seal(self, most_chunks: int) -> None:
        """Make what has been done ready to commit."""
        if not self.live or self.sealed:
            return
        chunks, stale = self.checkpoints.next_chunks(most_chunks)
        self.rebasing = self.rebasing and self.checkpoints.upload is not None
        if self.rebasing:
            self.sealed.changes += chunks
            self.mark = self.mark or self._mark(self.alert_from)
        elif chunks or self.pending or self.mark is None or self.position != self.checkpoints.checkpoint.offset:
            self.sealed, self.pending = self.pending, Outbox()
            self.sealed.changes += [*chunks, self.checkpoints.advance(self.position), *stale]
            self.mark = self._mark(self.position)

    def committed(self) -> None:
        self.monitor.published(self.sealed.alerts)
        self.sealed = Outbox()

    def _mark(self, offset: int) -> TopicPartition:
        return TopicPartition(self.feed.topic, self.number, offset, signature(self.checkpoints.checkpoint))

    def _catch_up(self, batch: Batch, records: Records) -> Records:
        """Returns the records that are not in the past."""
        if self.alert_from == UNTIL_TOLD:
            self.alert_from = self.feed.end_of_history(batch) or UNTIL_TOLD
        while self.ticks and self.ticks[0].offset <= batch.next_offset:
            tick = self.ticks.popleft()
            records = self._learn(batch, records, until=tick.offset)
            self.pipeline.tick(tick.offset, tick.time)
        records = self._learn(batch, records, until=self.alert_from)
        if batch.next_offset >= self.alert_from:
            self._go_live()
        return records

    def _learn(self, batch: Batch, records: Records, until: int) -> Records:
        past, rest = records.split(until)
        if len(past.values):
            self.monitor.learned(result := self.pipeline.process(past))
            self.monitor.recorder.remember(self.number, result)
            if self.past is Past.LEARNED:
                self.unpublished |= {alert.incident: self._traced(alert, batch) for alert in result.alerts}
        return rest

    def _go_live(self) -> None:
        self.live, self.position = True, self.alert_from
        followed = [] if self.past is Past.RELEARNED else self.pipeline.ledger.firing()
        self.monitor.recorder.resume(self.number, [self.unpublished.get(alert.incident, alert) for alert in followed])
        self._publish(self.incidents.abandoned(followed))
        if self.past is Past.LEARNED:
            self._publish(self.unpublished[alert.incident] for alert in followed)
            self.unpublished.clear()
        # The replay ran under the snapshot's settings, as the first pass did.
        if adopting := self.pipeline.settings != self.job.settings:
            log.info("Partition %d: keeping the models under the new settings.", self.number)
            self.pipeline.adopt(self.job.settings)
        if adopting or self.past is not Past.REPLAYED:
            self.rebasing = True
            self.snapshot()
        log.info("Partition %d: alerting from offset %d.", self.number, self.position)

    def _take(self, result: BatchResult, batch: Batch) -> None:
        self.monitor.processed(result)
        self.monitor.watched(self.number, self.pipeline, result)
        alerts = [self._traced(alert, batch) for alert in result.alerts]
        self.monitor.recorder.record(self.number, result, alerts)
        self._publish(alerts)
        self.pending.output += [serializers.flagged(self.job, self._traced(each, batch)) for each in result.flagged]
        for reject in result.rejects:
            self.pending.output.append(serializers.dead(self.job, self.feed.source(batch, reject.offset), reject))

    def _traced(self, report: Report, batch: Batch) -> Report:
        return serializers.fitted(replace(report, source=self.feed.source(batch, report.source.offset)))

    def _publish(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            admitted, changes = self.incidents.admit(alert)
            self.pending.alerts += admitted
            self.pending.output += [serializers.alert(self.job, each) for each in admitted]
            self.pending.changes += changes
