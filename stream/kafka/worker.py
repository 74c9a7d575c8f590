"""The consumer loop: a member of a group, with one pipeline for each partition that it owns.

1. An assigned partition is restored from its snapshot, and replayed in silence up to its checkpoint.
2. Batches go through its pipeline. What they give waits in memory.
3. One transaction writes that, the new checkpoint and the group's offset. The broker refuses it from a former owner.
4. A refused transaction is tried again. After one of unknown outcome, all in memory is dropped and step 1 follows.
5. If a pipeline fails, step 1 follows for its partition, and the records that cause the failure are set aside.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from threading import Event

from confluent_kafka import Consumer, KafkaException, TopicPartition

from stream.formats.registry import RegistryOutage
from stream.kafka.batches import BATCH, WAIT, Batch, Fetcher
from stream.kafka.end_offsets import EndOffsetPoller
from stream.kafka.feed import Feed
from stream.kafka.member import Member, Owner, StaticAssignment
from stream.kafka.partition import Partition
from stream.kafka.publisher import Publisher, Result
from stream.kafka.quarantine import MOST_FAILURES, Suspects
from stream.kafka.restorer import Restorer
from stream.kafka.state.store import Store
from stream.telemetry.monitor import Monitor

QUIET_SECONDS, BEHIND_SECONDS = 1.0, 0.25  # between commits, with nothing to publish, and while working off a backlog
BEHIND = 8 * BATCH  # records
FEW_CHUNKS, MANY_CHUNKS = 8, 32  # of a snapshot in one commit, when alerts would wait for them and when not
REFUSED_SECONDS = 10.0  # after which the output that waits is dropped, so that memory stays bounded
PAUSE_SECONDS = 2.0  # before the schema registry is tried again
HANDOVER_SECONDS = 15.0  # to finish snapshots in; without them, the next owner replays more

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        feed: Feed,
        store: Store,
        publisher: Publisher,
        join: Callable[[Owner], Member | StaticAssignment],
        monitor: Monitor,
    ) -> None:
        self.feed, self.job, self.store, self.publisher, self.monitor = feed, feed.job, store, publisher, monitor
        self.restorer, self.member = Restorer(feed, store), join(self)
        self.owned: dict[int, Partition] = {}
        self.paused: dict[int, float] = {}  # owned but not being read, until the time given
        self.committed_at = self.checked_at = 0.0
        self.refused_since: float | None = None
        self.uncommitted: dict[int, int] = {}  # the positions that a failed commit held, until they are committed
        self.suspects: dict[int, Suspects] = {}  # of the partitions that are being restored
        self.registry_outage: str | None = None

    @cached_property
    def consumer(self) -> Consumer:
        """Made at its first assignment: once connected, the client takes up to a second to look up a new topic."""
        return self.feed.cluster.consumer(self.job.group, {"auto.offset.reset": "error"})

    @cached_property
    def fetcher(self) -> Fetcher:
        return Fetcher(self.consumer)

    def run(self, stop: Event) -> None:
        with ExitStack() as stack:
            stack.callback(lambda: self.consumer.close())
            stack.enter_context(closing(self.member))
            stack.enter_context(closing(self.restorer))
            poller = EndOffsetPoller(self.feed, done := Event())
            poller.start()
            stack.callback(done.set)
            while not stop.is_set() and not (self.job.exit_at_end and self._finished()):
                self.member.poll()
                self._open_restored()
                if not self.owned:
                    stop.wait(WAIT)
                for batch in self.fetcher.fetch() if self.owned else ():
                    self._process(batch)
                self._follow_poller(poller)
                self._commit_if_due()
            self._hand_over(list(self.owned.values()))

    def assigned(self, partitions: list[int]) -> None:
        if partitions:
            log.info("Restoring partitions %s.", partitions)
        self.restorer.begin(partitions)
        self.monitor.health.restoring.update(partitions)
        self.monitor.health.joined = True

    def revoked(self, partitions: list[int]) -> None:
        self._hand_over([self.owned[number] for number in partitions if number in self.owned])
        self._give_up(partitions)

    def lost(self, partitions: list[int]) -> None:
        log.warning("Partitions %s were taken from this worker, which had missed its heartbeats.", partitions)
        self.monitor.health.joined = False
        self._give_up(partitions)

    def _give_up(self, partitions: list[int]) -> None:
        self._drop(partitions)
        for number in partitions:
            self.uncommitted.pop(number, None)

    def _open_restored(self) -> None:
        for number, start in self.restorer.finished():
            suspects = self.suspects.pop(number, Suspects())
            partition = self.owned[number] = Partition(number, start, self.feed, self.monitor, suspects)
            self.paused[number] = 0.0
            self._show(partition)
            self.monitor.restored(number, start.skipped)
            with self._surviving(partition, range(start.position)):
                partition.process(Batch(number, [], start.position))
        for number in [number for number, until in self.paused.items() if until < time.monotonic()]:
            del self.paused[number]
            self.consumer.incremental_assign([TopicPartition(self.feed.topic, number, self.owned[number].position)])

    def _drop(self, partitions: list[int]) -> None:
        self.restorer.cancel(partitions)
        for number in partitions:
            self.monitor.release(number)
            if self.owned.pop(number, None) and self.paused.pop(number, None) is None:
                self.consumer.incremental_unassign([TopicPartition(self.feed.topic, number)])

    def _restore(self, partitions: list[int], why: str) -> None:
        log.warning("Going back to what is committed, since %s.", why)
        self.suspects |= {number: self.owned[number].suspects for number in partitions}
        self._drop(partitions)
        self.assigned(partitions)

    def _process(self, batch: Batch) -> None:
        if not (partition := self.owned.get(batch.partition)) or batch.partition in self.paused:
            return
        if batch.out_of_range:
            self._commit([partition], MANY_CHUNKS)
            if batch.partition in self.owned:
                self._restore([batch.partition], f"the log has no offset {partition.position}")
            return
        began = time.monotonic()
        try:
            with self._surviving(partition, range(partition.position, batch.next_offset)):
                partition.process(batch)
        except RegistryOutage as outage:
            log.warning("%s", outage)
            self.registry_outage = str(outage)
            self.consumer.incremental_unassign([TopicPartition(self.feed.topic, batch.partition)])
            self.paused[batch.partition] = time.monotonic() + PAUSE_SECONDS
            return
        if batch.messages:
            self.monitor.totals.add_batch(time.monotonic() - began, batch.newest)
            self.registry_outage = self.registry_outage if self.paused else None

    @contextmanager
    def _surviving(self, partition: Partition, offsets: range) -> Iterator[None]:
        """If the pipeline fails, restore the partition, and look for the cause among these offsets."""
        number = partition.number
        try:
            yield
        except RegistryOutage:
            raise
        except Exception:
            partition.suspects = partition.suspects.after_failure(offsets)
            if partition.suspects.failures > MOST_FAILURES:
                raise
            log.exception("Partition %d failed before offset %d. Please report this.", number, offsets.stop)
            self.monitor.totals.failures += 1
            self._restore([number], "the pipeline failed")
        else:
            self._show(partition)

    def _follow_poller(self, poller: EndOffsetPoller) -> None:
        for number, end, seconds in poller.idle():
            if self.job.ticks and number in self.owned:
                with self._surviving(self.owned[number], range(end, end)):
                    self.owned[number].idle(end, seconds)
        poller.partitions = list(self.owned)
        health = self.monitor.health
        health.beat(poller.outage or (self.registry_outage if self.owned else None))
        health.commit_failure = poller.missing or (f"{self.publisher.failure}." if self.uncommitted else None)

    def _commit_if_due(self) -> None:
        live = [partition for partition in self.owned.values() if partition.live]
        lags = {partition: self._lag(partition) for partition in live}
        if not any(partition.checkpoints.upload for partition in live):  # one at a time, to bound the memory
            behind = sum(lags.values()) > BEHIND
            due = [partition for partition in live if partition.checkpoints.snapshot_due(len(live), behind)]
            if due:
                self._snapshot(min(due, key=lambda partition: partition.checkpoints.saved_at))
        has_writes = [lag for partition, lag in lags.items() if partition.has_writes]
        pause = QUIET_SECONDS if not has_writes else BEHIND_SECONDS if min(has_writes) > BEHIND else 0.0
        if time.monotonic() - self.committed_at >= pause:
            self._commit(live, MANY_CHUNKS if pause else FEW_CHUNKS)

    def _snapshot(self, partition: Partition) -> None:
        with self._surviving(partition, range(partition.position)):
            partition.snapshot()

    def _commit(self, partitions: Iterable[Partition], chunks: int) -> bool:
        sealed, partitions = [], [each for each in partitions if self.owned.get(each.number) is each]
        for partition in partitions:
            partition.seal(MANY_CHUNKS if partition.rebasing else chunks)
            if partition.sealed:
                sealed.append(partition)
        result = Result.COMMITTED
        if sealed:
            output = [write for partition in sealed for write in partition.sealed.output]
            state = [write for each in sealed for write in self.store.writes(each.number, each.sealed.changes)]
            result = self.publisher.commit(output, state, [each.mark for each in sealed if each.mark], self.member)
            self.monitor.totals.commits[result.name.lower()] += 1
        self.committed_at = time.monotonic()
        if result is Result.COMMITTED:
            self.refused_since = None
            for partition in sealed:
                partition.committed()
            for partition in partitions:
                if partition.live and partition.position >= self.uncommitted.get(partition.number, 0):
                    self.uncommitted.pop(partition.number, None)
            return True
        self.uncommitted |= {partition.number: partition.position for partition in sealed}
        self.refused_since = self.refused_since or self.committed_at
        if result is Result.UNKNOWN or self.committed_at - self.refused_since > REFUSED_SECONDS:
            self.refused_since = None
            self._restore(list(self.owned), f"a commit failed. {self.publisher.failure}")
        return False

    def _hand_over(self, partitions: list[Partition]) -> None:
        """Commit, and then snapshot, so that the next owner has nothing to replay."""
        deadline, tries = time.monotonic() + HANDOVER_SECONDS, 3
        for partition in partitions:
            if partition.live and partition.checkpoints.work and time.monotonic() < deadline:
                self._snapshot(partition)
        while tries and time.monotonic() < deadline:
            partitions = [partition for partition in partitions if self.owned.get(partition.number) is partition]
            if not self._commit(partitions, MANY_CHUNKS):
                tries -= 1
            elif not any(partition.has_writes for partition in partitions):
                return

    def _finished(self) -> bool:
        """Whether the group has committed all that was there at the start."""
        if not self.monitor.health.joined or self.restorer.loading or time.monotonic() - self.checked_at < 0.1:
            return False
        with suppress(KafkaException):
            ends = self.feed.final_offsets()
            if not ends or not all(p.live and p.position >= ends.get(p.number, 0) for p in self.owned.values()):
                return False
            self.checked_at = time.monotonic()
            if not self._commit(list(self.owned.values()), MANY_CHUNKS) or any(
                p.has_writes for p in self.owned.values()
            ):
                return False
            others = {number: end for number, end in ends.items() if number not in self.owned}
            return not others or self.feed.group_offsets.reached(self.feed.topic, others)
        return False

    def _lag(self, partition: Partition) -> int:
        _, high = self.consumer.get_watermark_offsets(TopicPartition(self.feed.topic, partition.number), cached=True)
        return max(high - partition.position, 0)

    def _show(self, partition: Partition) -> None:
        self.monitor.show(partition.number, partition.pipeline, lag=self._lag(partition), learning=not partition.live)
