"""One partition while a worker owns it: its pipeline, and what that has given which is not yet committed."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from confluent_kafka import TopicPartition
from msgspec.structs import replace

from stream.alerts.message import Alert
from stream.config.settings import LEAST_SILENCE
from stream.formats.records import Fault, Records, Reject
from stream.kafka import serializers
from stream.kafka.batches import Batch
from stream.kafka.feed import Feed
from stream.kafka.idle import IdleClock
from stream.kafka.publisher import Write
from stream.kafka.quarantine import Suspects
from stream.kafka.resume import UNTIL_MARKER, Past, Start, signature
from stream.kafka.serializers import Report
from stream.kafka.state.checkpoints import CheckpointWriter
from stream.kafka.state.format import Change, Command
from stream.pipeline.eviction import memory_share
from stream.pipeline.pipeline import Pipeline
from stream.pipeline.result import BatchResult
from stream.telemetry.monitor import Monitor

KEPT = (Past.REPLAYED, Past.INCOMPLETE)  # the models are those that published the open incidents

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

    def __init__(self, number: int, start: Start, feed: Feed, monitor: Monitor, suspects: Suspects) -> None:
        self.number, self.feed, self.job, self.monitor, self.suspects = number, feed, feed.job, monitor, suspects
        self.pipeline, self.incidents, self.past = start.pipeline, start.incidents, start.past
        self.position, self.alert_from, self.commands = start.position, start.alert_from, start.commands
        self.checkpoints = CheckpointWriter(start.checkpoint)
        self.idle_clock = IdleClock(start.checkpoint.arrivals, self.job.settings.least_silence or LEAST_SILENCE)
        self.pending, self.sealed = Outbox(), Outbox()  # what is sealed is tried until it is committed
        self.mark = start.committed  # the group's offset, to be committed with what is sealed
        self.live = False
        self.unpublished: dict[str, Alert] = {}  # the latest alert of each incident that is open in history
        self.rebasing = False  # no replay leads from the snapshot in force to here, so output waits for the next one
        if self.past is not Past.REPLAYED:
            self.pipeline.memory = self._memory_share()
        monitor.recorder.attach(number, self.pipeline)

    @property
    def has_writes(self) -> bool:
        return bool(self.pending or self.sealed or self.checkpoints.upload)

    def process(self, batch: Batch) -> None:
        """After `RegistryOutage` it can go on from `position`. After any other exception it must be dropped."""
        began, first = time.thread_time(), self.position
        if self.alert_from == UNTIL_MARKER:
            self.alert_from = self.feed.end_of_history(batch) or UNTIL_MARKER
        while True:
            self._replay_commands()
            if not self.live and self.position >= self.alert_from:
                self._go_live()
            if self.position >= batch.next_offset:
                break
            stop = batch.next_offset if self.live else self.commands[0].offset if self.commands else self.alert_from
            self._advance(batch.between(self.position, stop))
        if self.position > first:
            self.checkpoints.work += time.thread_time() - began

    def idle(self, end: int, seconds: float) -> None:
        """The log has ended at `end` for this much longer."""
        if not (self.live and self.position == end) or end == self.suspects.tick:
            return
        self.idle_clock.pause += seconds
        if (now := self.idle_clock.time) > self.pipeline.now and now >= self.pipeline.due:
            began = time.thread_time()
            self._command(Command(self.position, time=now))
            self.monitor.totals.ticks += 1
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
            self.sealed.changes += [*chunks, self.checkpoints.advance(self.position, self.idle_clock.known), *stale]
            self.mark = self._mark(self.position)

    def committed(self) -> None:
        self.monitor.published(self.sealed.alerts)
        self.sealed = Outbox()
        if not (self.rebasing or self.pending):
            self.suspects = self.suspects.after_commit(self.checkpoints.checkpoint.offset)

    def _mark(self, offset: int) -> TopicPartition:
        return TopicPartition(self.feed.topic, self.number, offset, signature(self.checkpoints.checkpoint))

    def _memory_share(self) -> int:
        """The stored one, unless this worker has a limit."""
        limit = self.job.memory_limit
        return memory_share(limit, self.feed.metadata.scorers) if limit else self.pipeline.memory

    def _advance(self, batch: Batch) -> None:
        """Through records with no stored command among them."""
        for failing in self.suspects.among(batch, self.pipeline, self._try):
            self._score(batch.between(self.position, failing.start))
            self._set_aside(batch.between(failing.start, failing.stop))
        self._score(batch.between(self.position, batch.next_offset))

    def _try(self, pipeline: Pipeline, batch: Batch) -> None:
        """All that `_score` does with the records' content, on a copy of the pipeline."""
        for result in pipeline.stream(self.feed.records(batch), flag=bool(self.job.flagged_topic)):
            for report in (*result.alerts, *result.flagged):
                serializers.fitted(report)  # type: ignore[type-var]

    def _score(self, batch: Batch) -> None:
        if batch.messages and len((records := self.feed.records(batch)).offsets):
            for result in self.pipeline.stream(records, flag=self.live and bool(self.job.flagged_topic)):
                self._take(result, batch)
                self._time_arrivals(result, records)
        self.position = batch.next_offset

    def _time_arrivals(self, result: BatchResult, records: Records) -> None:
        if result.times and self.job.ticks and (self.live or self.past is not Past.REPLAYED):
            offsets, times = map(np.concatenate, zip(*result.times, strict=True))
            if self.live:
                self.idle_clock.arrive(times, self.pipeline.now)
            else:
                self.idle_clock.learn_history(times, records.timestamps()[records.offsets.searchsorted(offsets)])

    def _set_aside(self, batch: Batch) -> None:
        first, count = batch.offsets.start, len(batch.messages)
        log.error("Partition %d: setting aside %d failing records from offset %d.", self.number, count, first)
        if self.live:
            rejects = [Reject(each.offset(), Fault.PROCESSING_FAILED, each.value() or b"") for each in batch.messages]
            self._take(BatchResult(rejects=rejects), batch)
            self._command(Command(self.position, skip=batch.next_offset - self.position))
        else:
            self.past = Past.INCOMPLETE if self.past is Past.REPLAYED else self.past
            self.position = batch.next_offset

    def _command(self, command: Command) -> None:
        """Store a command with its effects."""
        self.pending.changes.append(self.checkpoints.record(command))
        self._apply(command)

    def _replay_commands(self) -> None:
        while self.commands and self.commands[0].offset <= self.position:
            command = self.commands.popleft()
            if command.time is not None and command.offset in self.suspects.abandoned:
                self.past = Past.INCOMPLETE
            else:
                self._apply(command)

    def _apply(self, command: Command) -> None:
        self.position = max(self.position, command.offset + command.skip)
        if command.memory is not None:
            self.pipeline.memory = command.memory
        if command.time is not None:
            flag = self.live and bool(self.job.flagged_topic)
            for result in self.pipeline.stream_tick(command.offset, command.time, flag):
                self._take(result, Batch(self.number, [], self.position))

    def _go_live(self) -> None:
        self.live, self.idle_clock.latest, tracker = True, self.pipeline.now, self.pipeline.tracker
        renamed = self.incidents.counterparts(tracker.firing()) if self.past in KEPT else {}
        tracker.rename(renamed)
        followed = [] if self.past is Past.RELEARNED else tracker.firing()
        self.monitor.resumed(self.number, [self.unpublished.get(alert.incident, alert) for alert in followed])
        self._publish(self.incidents.abandoned(followed))
        if self.past is Past.LEARNED:
            self._publish(self.unpublished[alert.incident] for alert in followed)
            self.unpublished.clear()
        # The replay ran under the snapshot's settings, as the first pass did.
        if adopting := self.pipeline.settings != self.job.settings:
            log.info("Partition %d: keeping the models under the new settings.", self.number)
            self.pipeline.adopt(self.job.settings)
        if (share := self._memory_share()) != self.pipeline.memory:
            log.info("Partition %d: its state may now take %.1f MB.", self.number, share / 1e6)
            self._command(Command(self.position, memory=share))
        if adopting or renamed or self.past is not Past.REPLAYED:
            self.rebasing = True
            self.snapshot()
        log.info("Partition %d: alerting from offset %d.", self.number, self.position)

    def _take(self, result: BatchResult, batch: Batch) -> None:
        if not self.live:
            self.monitor.learned(self.number, result)
            for alert in result.alerts if self.past is Past.LEARNED else ():
                self.unpublished[alert.incident] = self._traced(alert, batch)
                if alert.status == "resolved":
                    del self.unpublished[alert.incident]
            return
        alerts = [self._traced(alert, batch) for alert in result.alerts]
        self.monitor.watched(self.number, self.pipeline, result, alerts)
        self._publish(alerts)
        self.pending.output += [serializers.flagged(self.job, self._traced(each, batch)) for each in result.flagged]
        for reject in result.rejects:
            self.pending.output.append(serializers.dead(self.job, self.feed.source(batch, reject.offset), reject))

    def _traced(self, report: Report, batch: Batch) -> Report:
        source = replace(self.feed.source(batch, report.source.offset), index=report.source.index)
        return serializers.fitted(replace(report, source=source))

    def _publish(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            admitted, changes = self.incidents.admit(alert)
            self.pending.alerts += admitted
            self.pending.output += [serializers.alert(self.job, each) for each in admitted]
            self.pending.changes += changes
