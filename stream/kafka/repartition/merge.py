"""Interleaves the source partitions by event time, so that the result's clock is the least of theirs."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from stream.kafka.repartition.inspector import Inspected

IDLE_SECONDS = 2.0  # at its end, after which a partition holds no other back; nor does it hold one record for longer
LOOKAHEAD = 4  # records, so that one wrong time cannot block those behind it
JUMP, LONGEST_BURST = 300.0, 100_000  # seconds, and records


@dataclass
class Lane:
    """One source partition."""

    next_offset: int  # to read
    queue: deque[tuple[float, Inspected]] = field(default_factory=deque)  # each with when it arrived
    at_end: bool = False
    last_arrival: float = -math.inf
    last_time: float = -math.inf
    nbytes: int = 0  # of the queue
    previous_time: float = math.inf
    before_jump: float = math.inf  # the time before the latest jump ahead
    since_jump: int = 0  # records

    @property
    def done(self) -> int:
        """The offset before which all is released."""
        return int(self.queue[0][1].message.offset()) if self.queue else self.next_offset

    @property
    def head_time(self) -> float:
        return min(record.time for _, record in islice(self.queue, LOOKAHEAD))

    def add(self, records: list[Inspected], next_offset: int, now: float) -> None:
        """No records means that the partition is read to its end."""
        for record in records:
            self._mend_burst(record.time)
            self.queue.append((now, record))
        self.nbytes += sum(record.nbytes for record in records)
        self.next_offset, self.at_end = max(self.next_offset, next_offset), not records
        if records:
            self.last_arrival, self.last_time = now, records[-1].time

    def _mend_burst(self, time: float) -> None:
        """When times come back from a jump ahead, the records in between must not block those behind them."""
        if time == -math.inf:
            self.since_jump += bool(self.since_jump)
            return
        if time > self.previous_time + JUMP:
            self.before_jump, self.since_jump = self.previous_time, 1
        elif self.since_jump and self.before_jump - JUMP <= time < self.previous_time - JUMP:
            if self.since_jump <= LONGEST_BURST:
                burst = [self.queue.pop() for _ in range(min(self.since_jump, len(self.queue)))]
                self.queue.extend((at, record._replace(time=min(record.time, time))) for at, record in reversed(burst))
            self.since_jump = 0
        elif self.since_jump:
            self.since_jump += 1
        self.previous_time = time


def release(lanes: dict[int, Lane], now: float) -> Iterator[Inspected]:
    """Every record that no active partition can still precede, in order."""
    empty = [lane for lane in lanes.values() if not lane.queue]
    if not all(lane.at_end for lane in empty):
        return
    watermark = min((_lower_bound(lane, now) for lane in empty), default=math.inf)
    heads = sorted((lane.head_time, partition) for partition, lane in lanes.items() if lane.queue)
    while heads:
        time, partition = heapq.heappop(heads)
        lane = lanes[partition]
        if time > watermark and now - lane.queue[0][0] < IDLE_SECONDS:
            continue
        lane.nbytes -= (record := lane.queue.popleft()[1]).nbytes
        yield record
        if lane.queue:
            heapq.heappush(heads, (lane.head_time, partition))
        elif lane.at_end:
            watermark = min(watermark, _lower_bound(lane, now))
        else:
            return


def _lower_bound(lane: Lane, now: float) -> float:
    """The time that the next record of an empty lane is taken not to precede."""
    return lane.last_time if now - lane.last_arrival < IDLE_SECONDS else math.inf
