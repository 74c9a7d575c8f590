"""A topic's history as one stream in order of time, for a replay, which may not write an internal topic."""

import math
from collections.abc import Iterator
from threading import Event
from typing import Any

from confluent_kafka import TopicPartition

from stream.kafka.reader import Reader
from stream.kafka.repartition.inspector import Inspector
from stream.kafka.repartition.merge import Lane, release

QUEUED_BYTES = 64 * 2**20  # over all partitions


def merged(reader: Reader, topic: str, inspector: Inspector, stop: Event) -> Iterator[list[Any]]:
    """Batches of messages. A record waits until every partition has shown its next, so timing changes nothing."""
    lanes = {p: Lane(start, at_end=start >= reader.ends[p]) for p, start in enumerate(reader.starts)}
    room, paused = QUEUED_BYTES // len(lanes), set[int]()
    for batch in reader.batches(stop, exit_at_end=True):
        lane, end = lanes[batch.partition], reader.ends[batch.partition]
        lane.add(inspector.inspect(batch.split(end)[0]), batch.next_offset, now=0.0)
        lane.at_end = lane.next_offset >= end
        if messages := [record.message for record in release(lanes, now=math.inf)]:
            yield messages
        full = {partition for partition, each in lanes.items() if each.nbytes > room}
        reader.consumer.pause([TopicPartition(topic, partition) for partition in full - paused])
        reader.consumer.resume([TopicPartition(topic, partition) for partition in paused - full])
        paused = full
