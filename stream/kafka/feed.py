"""The topic that a group's pipelines read, as the worker sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from confluent_kafka import KafkaError

from stream.alerts.message import Source
from stream.formats.records import Records
from stream.kafka import offsets
from stream.kafka.batches import Batch
from stream.kafka.cluster import TIMEOUT, Cluster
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
    count_partitions: Callable[[GroupMetadata], int] = attrgetter("partitions")  # raises if the input has changed
    outputs: Sequence[str] = ()  # the topics that must exist

    def __post_init__(self) -> None:
        self.topic, self.admin, self.input_partitions = self.job.topic, self.cluster.admin(), self.metadata.partitions

    def check(self) -> int:
        """That the input is still the topic that the metadata describes. Returns its number of partitions."""
        self.input_partitions = self.count_partitions(self.metadata)
        return self.input_partitions

    def records(self, batch: Batch) -> Records:
        return self.translate(batch.records)

    def source(self, batch: Batch, offset: int) -> Source:
        """The place of this record in the input topic."""
        return Source(self.topic, batch.partition, offset)

    def end_of_history(self, batch: Batch) -> int | None:
        """The offset after the router's end-of-history marker, if the batch has it."""
        return None

    def end_offsets(self, partitions: list[int]) -> dict[int, int]:
        """The end of each partition for which nothing more is on its way."""
        self.check()
        return offsets.ends(self.admin, self.topic, partitions)

    def missing_outputs(self) -> list[str]:
        errors = {name: self.admin.list_topics(name, TIMEOUT).topics[name].error for name in self.outputs}
        return [name for name, error in errors.items() if error and error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART]

    def final_offsets(self) -> dict[int, int] | None:
        """The end offsets as of the start, for --exit-at-end, once they are known."""
        return self._first_ends

    @cached_property
    def group_offsets(self) -> offsets.GroupOffsets:
        return offsets.GroupOffsets(self.cluster, self.job.group, settled=False)

    @cached_property
    def _first_ends(self) -> dict[int, int]:
        return offsets.ends(self.admin, self.job.topic, range(self.metadata.partitions))
