"""The consumer loop: a member of a group, with one pipeline for each partition that it owns."""

import logging
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from threading import Event

from confluent_kafka import Consumer, KafkaException, TopicPartition

from stream.errors import Failure
from stream.events.records import Reject
from stream.kafka.batches import Batch, consume
from stream.kafka.cluster import Cluster
from stream.kafka.job import Job
from stream.kafka.publisher import Publisher
from stream.observe.monitor import Monitor
from stream.pipeline.alert import Alert
from stream.pipeline.ledger import Origin
from stream.pipeline.pipeline import Pipeline

HISTORY = 200_000  # offsets that a partition learns from, in silence, before it alerts
COMMIT_SECONDS = 1.0  # when there is nothing to publish
TIMEOUT = 30.0

log = logging.getLogger(__name__)


@dataclass
class Owned:
    pipeline: Pipeline
    position: int  # the next offset to read
    alert_from: int
    committed: int | None
    learning: bool = True

    @property
    def done(self) -> int:
        """The offset to commit. History is never alerted on, so it counts as done from the start."""
        return max(self.position, self.alert_from)


class Worker:
    def __init__(self, cluster: Cluster, job: Job, monitor: Monitor) -> None:
        self.cluster, self.job, self.monitor = cluster, job, monitor
        self.owned: dict[int, Owned] = {}
        self.alerts: list[Alert] = []
        self.rejects: list[tuple[int, Reject]] = []
        self.ends: dict[int, int] = {}

    def run(self, stop: Event) -> None:
        """Until `stop` is set. After a failed transaction, all starts again from the committed offsets."""
        while not stop.is_set():
            self.publisher = Publisher(self.cluster, self.job)
            with closing(self.cluster.consumer(self.job.group)) as self.consumer:
                try:
                    return self._consume(stop)
                except KafkaException as error:
                    if "AUTHORIZATION" in error.args[0].name():
                        raise Failure(f"Kafka refuses this worker: {error.args[0].str()}") from None
                    log.warning("Starting again from the committed offsets: %s", error.args[0].str())
                    with suppress(KafkaException):
                        self.publisher.abort()
                finally:
                    self._drop(list(self.owned))
            stop.wait(1)
        return None

    def _consume(self, stop: Event) -> None:
        if self.job.exit_at_end and not self.ends:
            self.ends = {partition: self._watermarks(partition)[1] for partition in range(self.job.partitions)}
        self.consumer.subscribe([self.job.topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._lost)
        due = 0.0
        while not stop.is_set():
            for batch in consume(self.consumer):
                if batch.partition in self.owned:
                    self._process(batch, self.owned[batch.partition])
            self.monitor.beat()
            finished = bool(self.ends and self.owned) and all(o.position >= self.ends[p] for p, o in self.owned.items())
            if self.alerts or self.rejects or finished or time.monotonic() >= due:
                self._commit()
                due = time.monotonic() + COMMIT_SECONDS
                if self.ends and (finished or not self.owned) and self._group_finished():
                    return
        self._commit()

    def _process(self, batch: Batch, owned: Owned) -> None:
        began = time.monotonic()
        records = batch.records
        if owned.learning:
            history, records = records.split(owned.alert_from)
            self.monitor.learned(owned.pipeline.process(history))
            if batch.next_offset >= owned.alert_from:
                owned.learning = False
                self.alerts += owned.pipeline.ledger.firing()
        outcome = owned.pipeline.process(records)
        self.alerts += outcome.alerts
        self.rejects += [(batch.partition, reject) for reject in outcome.rejects]
        owned.position = max(owned.position, batch.next_offset)
        self.monitor.processed(outcome)
        self.monitor.timed(time.monotonic() - began, batch.newest and time.time() - batch.newest)
        self._show(batch.partition)

    def _commit(self) -> None:
        if self.alerts or self.rejects or any(owned.done != owned.committed for owned in self.owned.values()):
            offsets = {partition: owned.done for partition, owned in self.owned.items()}
            self.publisher.commit(self.alerts, self.rejects, offsets, self.consumer.consumer_group_metadata())
            self.monitor.published(self.alerts)
            self.alerts, self.rejects = [], []
            for partition, offset in offsets.items():
                self.owned[partition].committed = offset

    def _group_finished(self) -> bool:
        wanted = [TopicPartition(self.job.topic, partition) for partition in self.ends]
        return all(found.offset >= self.ends[found.partition] for found in self.consumer.committed(wanted, TIMEOUT))

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        starts = []
        for found in consumer.committed(partitions, TIMEOUT) if partitions else []:
            low, high = self._watermarks(found.partition)
            committed = found.offset if found.offset >= 0 else None
            alert_from = committed if committed is not None else low if self.job.from_beginning else high
            origin = Origin(self.job.topic, self.job.group, found.partition, self.job.partitions)
            owned = Owned(
                Pipeline.new(self.job.settings, origin), max(low, alert_from - HISTORY), alert_from, committed
            )
            self.owned[found.partition] = owned
            starts.append(TopicPartition(self.job.topic, found.partition, owned.position))
            log.info(
                "Partition %d: learning from offset %d, alerting from %d.", found.partition, owned.position, alert_from
            )
            self._show(found.partition)
        consumer.incremental_assign(starts)
        self.monitor.joined = True

    def _revoked(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._commit()
        self._drop([revoked.partition for revoked in partitions])

    def _lost(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._drop([lost.partition for lost in partitions])

    def _drop(self, partitions: list[int]) -> None:
        for partition in partitions:
            self.owned.pop(partition, None)
            self.monitor.partitions.pop(partition, None)
        self.alerts = [alert for alert in self.alerts if alert.source.partition in self.owned]
        self.rejects = [reject for reject in self.rejects if reject[0] in self.owned]

    def _show(self, partition: int) -> None:
        owned = self.owned[partition]
        _, high = self.consumer.get_watermark_offsets(TopicPartition(self.job.topic, partition), cached=True)
        self.monitor.show(partition, owned.pipeline, lag=max(high - owned.position, 0), learning=owned.learning)

    def _watermarks(self, partition: int) -> tuple[int, int]:
        return self.consumer.get_watermark_offsets(TopicPartition(self.job.topic, partition), TIMEOUT)
