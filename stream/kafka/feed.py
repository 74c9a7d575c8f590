"""The topic that a group's pipelines read, as the worker sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from stream.alerts.message import Source
from stream.formats.records import Records
from stream.kafka import offsets
from stream.kafka.batches import Batch
from stream.kafka.cluster import Cluster
from stream.kafka.job import Job
from stream.kafka.state.metadata import GroupMetadata

Translate = Callable[[Records], Records]  # into JSON


@dataclass
class Feed:
    """The input topic itself."""

    cluster: Cluster
    job: Job
    metadata: GroupMetadata
    translate: Translate = lambda records: records
    count_partitions: Callable[[GroupMetadata], int] = lambda metadata: (
        metadata.partitions
    )  # raises if it no longer holds

    def __post_init__(self) -> None:
        self.topic, self.admin, self.input_partitions = self.job.topic, self.cluster.admin(), self.metadata.partitions

    def check(self) -> int:
        """That the input is still the topic that the metadata describes. Returns its number of partitions."""
        self.input_partitions = self.count_partitions(self.metadata)
        return self.input_partitions

    def records(self, batch: Batch) -> Records:
        return self.translate(batch.records)

    def source(self, batch: Batch, offset: int) -> Source:
        """Where users find this record of the batch."""
        return Source(self.topic, batch.partition, offset)

    def end_of_history(self, batch: Batch) -> int | None:
        """Where the log itself says that alerting begins."""
        return None

    def end_offsets(self, partitions: list[int]) -> dict[int, int]:
        """The end of each partition for which nothing more is on its way."""
        self.check()
        return offsets.ends(self.admin, self.topic, partitions)

    def final_offsets(self) -> dict[int, int] | None:
        """The offsets after all that was there at the start, once they are known."""
        return self._first_ends

    @cached_property
    def group_offsets(self) -> offsets.GroupOffsets:
        return offsets.GroupOffsets(self.cluster, self.job.group, settled=False)

    @cached_property
    def _first_ends(self) -> dict[int, int]:
        return offsets.ends(self.admin, self.job.topic, range(self.metadata.partitions))
