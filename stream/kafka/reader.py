"""Reads a topic without joining a group or writing anything."""

from collections.abc import Iterator
from contextlib import closing
from threading import Event

from confluent_kafka import TopicPartition

from stream.kafka.batches import Batch, Fetcher
from stream.kafka.cluster import Cluster


class Reader:
    def __init__(self, cluster: Cluster, topic: str, partitions: int, *, from_beginning: bool) -> None:
        self.consumer = cluster.consumer("isowatch.reader")  # the client wants a group's name, though it never joins
        marks = [self.consumer.get_watermark_offsets(TopicPartition(topic, p), timeout=30) for p in range(partitions)]
        self.ends = [high for _, high in marks]
        self.starts = [low for low, _ in marks] if from_beginning else self.ends
        self.positions = list(self.starts)
        self.consumer.assign([TopicPartition(topic, p, start) for p, start in enumerate(self.starts)])

    @property
    def progress(self) -> float:
        """Through what was there at the start."""
        total = sum(self.ends) - sum(self.starts)
        return (sum(map(min, self.positions, self.ends)) - sum(self.starts)) / total if total else 1.0

    def batches(self, stop: Event, *, exit_at_end: bool) -> Iterator[Batch]:
        with closing(self.consumer):
            fetcher = Fetcher(self.consumer)
            while not stop.is_set() and not (exit_at_end and self.progress == 1):
                for batch in fetcher.fetch():
                    self.positions[batch.partition] = max(self.positions[batch.partition], batch.next_offset)
                    yield batch
