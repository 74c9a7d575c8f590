"""Copies the input to the internal topic, exactly once, each key to one partition.

Every worker has a router, and they form a group. The one that is assigned partition 0 of the internal topic does all
the work, since only one reader of all source partitions can put their records in order of time.
"""

import logging
import time
from contextlib import closing
from itertools import islice
from threading import Event

from confluent_kafka import KafkaException, TopicPartition
from msgspec import Struct

from stream.alerts.message import Source
from stream.errors import Failure
from stream.formats.records import Fault, Reject
from stream.formats.registry import RegistryOutage
from stream.kafka import offsets, serializers
from stream.kafka.batches import Batch, Fetcher
from stream.kafka.feed import Feed
from stream.kafka.member import Member
from stream.kafka.publisher import LARGEST_RECORD, Publisher, Result, Write
from stream.kafka.repartition import envelope
from stream.kafka.repartition.inspector import Inspected, Inspector
from stream.kafka.repartition.merge import Lane, release
from stream.kafka.repartition.shares import shares
from stream.kafka.resume import SIGNATURE
from stream.kafka.state.format import decode, encode
from stream.kafka.state.store import read_log
from stream.kafka.topics import Topics
from stream.telemetry.monitor import Monitor

ROUTED = "routed"  # the key of its progress, in partition 0 of the state topic
QUEUED_BYTES = 64 * 2**20  # over all partitions, of records that wait for one that is behind
MOST_PER_COMMIT = 50_000

log = logging.getLogger(__name__)


class Progress(Struct):
    log: str
    offsets: dict[int, int]
    live: bool  # history is over


class Router:
    def __init__(self, feed: Feed, publisher: Publisher, monitor: Monitor) -> None:
        self.feed, self.job, self.metadata = feed, feed.job, feed.metadata
        self.publisher, self.monitor = publisher, monitor
        self.inspector = Inspector(self.job.settings, feed.translate)
        self.offsets = offsets.GroupOffsets(feed.cluster, self.job.router_group)
        self.terms = 0  # grows whenever the work is gained or lost
        self.elected = False

    def run(self, stop: Event) -> None:
        with closing(Member(self.feed.cluster, self.job.router_group, self.feed.topic, self)) as self.member:
            while not stop.wait(0.1):
                self.member.poll()
                if self.elected:
                    self._try_routing(stop)

    def assigned(self, partitions: list[int]) -> None:
        if 0 in partitions:
            self.elected, self.terms = True, self.terms + 1

    def revoked(self, partitions: list[int]) -> None:
        if 0 in partitions:
            self.elected, self.terms = False, self.terms + 1
            self.monitor.health.routing_failure = None

    lost = revoked

    def _try_routing(self, stop: Event) -> None:
        cluster = self.feed.cluster
        try:
            with closing(cluster.consumer(self.job.router_group, {"auto.offset.reset": "error"})) as self.consumer:
                self._route(stop)
        except KafkaException as error:
            cluster.tolerate(error)
        except RegistryOutage as outage:
            self._report(str(outage))
            stop.wait(2)

    def _route(self, stop: Event) -> None:
        """From what is committed, until anything fails or changes."""
        term, progress = self.terms, self._load(stop)
        lanes = {partition: Lane(offset) for partition, offset in progress.offsets.items()}
        reading: set[int] = set()
        fetcher, committed = Fetcher(self.consumer), None
        largest = min(Topics(self.feed.cluster).largest_record(self.feed.topic), LARGEST_RECORD)
        while not stop.is_set() and self.feed.input_partitions <= len(lanes):
            self._steer(lanes, reading, progress)
            for batch in fetcher.fetch(wait=0.1):
                if batch.out_of_range:
                    return
                self._queue(batch, lanes[batch.partition], progress)
            released = islice(release(lanes, time.monotonic()), MOST_PER_COMMIT)
            writes = [write for record in released for write in self._wrap(record, largest)]
            progress = Progress(progress.log, {p: lane.done for p, lane in lanes.items()}, progress.live)
            if ending := not progress.live and all(self._past_history(p, lane.done) for p, lane in lanes.items()):
                writes += [envelope.end_of_history(self.feed.topic, p) for p in range(len(self.metadata.routed_starts))]
                progress.live = True
            self.member.poll()
            if term != self.terms or (progress != committed and not self._commit(writes, progress)) or ending:
                return
            committed = progress

    def _steer(self, lanes: dict[int, Lane], reading: set[int], progress: Progress) -> None:
        """Read only the partitions that have room, and more to give."""
        room = QUEUED_BYTES // len(lanes)
        for partition, lane in lanes.items():
            exhausted = not progress.live and self._past_history(partition, lane.next_offset)
            lane.at_end |= exhausted
            place = [TopicPartition(self.job.topic, partition, lane.next_offset)]
            if partition in reading and (exhausted or lane.nbytes > room):
                self.consumer.incremental_unassign(place)
                reading.remove(partition)
            elif partition not in reading and not exhausted and lane.nbytes <= room // 2:
                self.consumer.incremental_assign(place)
                reading.add(partition)

    def _queue(self, batch: Batch, lane: Lane, progress: Progress) -> None:
        if not progress.live:
            batch, _ = batch.split(self.metadata.start(batch.partition))
        lane.add(self.inspector.inspect(batch), batch.next_offset, time.monotonic())

    def _past_history(self, partition: int, offset: int) -> bool:
        return offset >= self.metadata.start(partition)

    def _wrap(self, record: Inspected, largest: int) -> list[Write]:
        """The record's copy or parts or, if the internal topic would refuse them, its dead letter."""
        message, writes = record.message, shares(record, self.feed.topic, self.metadata.scorers, largest)
        if all(envelope.size(write) <= largest for write in writes):
            return writes
        reject = Reject(message.offset(), Fault.TOO_LARGE, message.value() or b"")
        return [serializers.dead(self.job, Source(self.job.topic, message.partition(), message.offset()), reject)]

    def _commit(self, writes: list[Write], progress: Progress) -> bool:
        state = [Write(self.job.state_topic, ROUTED, encode(progress), 0)]
        positions = [TopicPartition(self.job.topic, p, offset, SIGNATURE) for p, offset in progress.offsets.items()]
        if self.publisher.commit(writes, state, positions, self.member) is not Result.COMMITTED:
            self._report(f"Cannot repartition. {self.publisher.failure}.")
            return False
        self.monitor.health.routing_failure = None
        if too_large := sum(write.topic == self.job.dead_topic for write in writes):
            log.warning("%d records are dead letters: raise max.message.bytes of %s.", too_large, self.feed.topic)
            self.monitor.totals.rejects[Fault.TOO_LARGE.value] += too_large
        return True

    def _report(self, failure: str) -> None:
        if failure != self.monitor.health.routing_failure:
            log.warning("%s", failure)
        self.monitor.health.routing_failure = failure

    def _load(self, stop: Event) -> Progress:
        job, metadata, admin, partitions = self.job, self.metadata, self.feed.admin, range(self.feed.check())
        committed = self.offsets.of(job.topic, partitions)
        with closing(self.feed.cluster.consumer(job.router_group)) as consumer:
            stored = dict(read_log(admin, consumer, job.state_topic, [0], stop)).get(ROUTED)
        progress = decode(stored, Progress) if stored else None
        if not progress or progress.log != metadata.log:
            committed = {}
            progress = Progress(
                metadata.log, {p: max(metadata.start(p) - metadata.history, 0) for p in partitions}, False
            )
        for partition, low in offsets.beginnings(admin, job.topic, partitions).items():
            done, found = progress.offsets.get(partition, 0), committed.get(partition)
            wanted = found.offset if found and found.metadata != SIGNATURE else done
            if wanted < done:
                raise Failure(
                    f"The offset of {job.router_group} in partition {partition} was reset from {done} to {wanted}, "
                    "but a repartitioned topic cannot be read twice. Undo the reset, or use another --group."
                )
            progress.offsets[partition] = max(wanted, low)
            if (skipped := max(wanted, low) - max(done, metadata.start(partition))) > 0:
                log.warning(
                    "Partition %d: %d offsets are never scored, after a reset or retention.", partition, skipped
                )
                self.monitor.totals.skipped += skipped
        return progress
