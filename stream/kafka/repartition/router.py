"""Copies the input to the internal topic, exactly once, each key to one partition.

Every worker has a router, and they form a group. The one that is assigned partition 0 of the internal topic does all
the work, since only one reader of all source partitions can put their records in order of time.
"""

import logging
import time
from contextlib import closing
from itertools import islice
from threading import Event

from confluent_kafka import KafkaException, TopicPartition, murmur2
from msgspec import Struct

from stream.errors import Failure
from stream.formats.registry import RegistryOutage
from stream.kafka import offsets
from stream.kafka.batches import Batch, consume
from stream.kafka.feed import Feed
from stream.kafka.member import Member
from stream.kafka.publisher import Publisher, Result, Write
from stream.kafka.repartition import envelope
from stream.kafka.repartition.inspector import Inspected, Inspector
from stream.kafka.repartition.merge import Lane, release
from stream.kafka.resume import SIGNATURE
from stream.kafka.state.format import decode, encode
from stream.kafka.state.store import read_log
from stream.telemetry.monitor import Monitor

ROUTED = "routed"  # the key of its progress, in partition 0 of the state topic
LONGEST_QUEUE = 20_000  # records of a partition that is ahead of the others
MOST_PER_COMMIT = 50_000

log = logging.getLogger(__name__)


class Progress(Struct):
    log: str
    offsets: dict[int, int]
    live: bool  # history is over


class Router:
    def __init__(self, feed: Feed, publisher: Publisher, monitor: Monitor) -> None:
        self.feed, self.job, self.metadata, self.publisher, self.monitor = (
            feed,
            feed.job,
            feed.metadata,
            publisher,
            monitor,
        )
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

    lost = revoked

    def _try_routing(self, stop: Event) -> None:
        cluster = self.feed.cluster
        try:
            with closing(cluster.consumer(self.job.router_group, {"auto.offset.reset": "error"})) as self.consumer:
                self._route(stop)
        except KafkaException as error:
            cluster.tolerate(error)
        except RegistryOutage as outage:
            log.warning("%s", outage)
            stop.wait(2)

    def _route(self, stop: Event) -> None:
        """From what is committed, until anything is amiss."""
        term, progress = self.terms, self._load(stop)
        lanes = {partition: Lane(offset) for partition, offset in progress.offsets.items()}
        reading: set[int] = set()
        committed = None
        while not stop.is_set() and self.feed.input_partitions <= len(lanes):
            self._steer(lanes, reading, progress)
            for batch in consume(self.consumer, wait=0.1):
                if batch.out_of_range:
                    return
                self._queue(batch, lanes[batch.partition], progress)
            writes = [self._wrap(record) for record in islice(release(lanes, time.monotonic()), MOST_PER_COMMIT)]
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
        for partition, lane in lanes.items():
            exhausted = not progress.live and self._past_history(partition, lane.next_offset)
            lane.at_end |= exhausted
            place = [TopicPartition(self.job.topic, partition, lane.next_offset)]
            if partition in reading and (exhausted or len(lane.queue) > LONGEST_QUEUE):
                self.consumer.incremental_unassign(place)
                reading.remove(partition)
            elif partition not in reading and not exhausted and len(lane.queue) < LONGEST_QUEUE // 2:
                self.consumer.incremental_assign(place)
                reading.add(partition)

    def _queue(self, batch: Batch, lane: Lane, progress: Progress) -> None:
        if not progress.live:
            batch, _ = batch.split(self.metadata.start(batch.partition))
        lane.add(self.inspector.inspect(batch), batch.next_offset, time.monotonic())

    def _past_history(self, partition: int, offset: int) -> bool:
        return offset >= self.metadata.start(partition)

    def _wrap(self, record: Inspected) -> Write:
        return envelope.wrap(record.message, self.feed.topic, murmur2(record.key.encode(), self.metadata.scorers))

    def _commit(self, writes: list[Write], progress: Progress) -> bool:
        state = [Write(self.job.state_topic, ROUTED, encode(progress), 0)]
        positions = [TopicPartition(self.job.topic, p, offset, SIGNATURE) for p, offset in progress.offsets.items()]
        return self.publisher.commit(writes, state, positions, self.member) is Result.COMMITTED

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
