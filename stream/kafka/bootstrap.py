"""What happens before a worker joins: topics are made or checked, and the group's metadata is read or created."""

import logging
import time
import uuid
from collections.abc import Callable
from typing import Any

import msgspec
from confluent_kafka import KafkaError, KafkaException, Uuid
from msgspec.structs import replace

from stream.config.settings import shape_of
from stream.errors import BadSetting, Failure
from stream.kafka import layout, offsets
from stream.kafka.cluster import TIMEOUT
from stream.kafka.job import Job
from stream.kafka.resume import SIGNATURE
from stream.kafka.state.metadata import GroupMetadata, Route, propose_metadata, read_metadata
from stream.kafka.topics import Topics, TopicSpec

ZERO_ID = str(Uuid(0, 0))
LEAVING_SECONDS = 20.0  # for a killed worker to drop out of its group
RELEARN = "Stop the group's workers and start them with --relearn, which drops the models and ends open incidents"

log = logging.getLogger(__name__)


class Bootstrap:
    def __init__(
        self, topics: Topics, job: Job, choose_route: Callable[[int], Route], check: Callable[[], None] = lambda: None
    ) -> None:
        """`check` may refuse the settings. It is called only when models are to be learned from nothing."""
        self.check = check
        self.topics, self.cluster, self.job, self.choose_route = topics, topics.cluster, job, choose_route
        self.partitions = topics.partitions(job.topic)
        self.topic_id = _known(str(topics.describe(job.topic).topic_id))

    def metadata(self) -> GroupMetadata:
        job, deadline = self.job, time.monotonic() + LEAVING_SECONDS
        for topic in layout.outputs(job):
            self._provide(topic)
        state_partitions = self._provide(layout.state(job, self.partitions))
        while True:
            old = read_metadata(self.cluster, self.topics.admin, job.group, job.state_topic)
            if old and (old.group, old.topic) != (job.group, job.topic):
                raise BadSetting(
                    f"{job.state_topic} holds the state of the group {old.group} on the topic {old.topic}. "
                    "Give this detector a --group and a --state-topic of its own."
                )
            if old and not (conflict := self._conflict(old)):
                return replace(self._completed(old), partitions=self.partitions)
            if old and not job.relearn:
                raise BadSetting(f"{conflict}. {RELEARN}, or use another --group.")
            if old and self._group_is_running():
                if time.monotonic() > deadline:
                    raise Failure(f"{conflict}, and other workers of {job.group} are running. Stop them first.")
                time.sleep(1)
                continue
            if old:
                log.warning("%s. Relearning.", conflict)
            new = self._successor(old) if old else self._first(state_partitions)
            propose_metadata(self.cluster, job.state_topic, new)

    def draft(self) -> GroupMetadata:
        """The metadata of a new group, which is not stored."""
        self.check()
        mark = offsets.beginnings if self.job.from_beginning else offsets.ends
        starts = mark(self.topics.admin, self.job.topic, range(self.partitions))
        return GroupMetadata(
            log=uuid.uuid4().hex[:12],
            group=self.job.group,
            topic=self.job.topic,
            topic_id=self.topic_id,
            partitions=self.partitions,
            shape=self.job.settings.shape,
            starts=[starts[partition] for partition in range(self.partitions)],
        )

    def count_partitions(self, metadata: GroupMetadata) -> int:
        """Of the input. Raises if it was recreated, which the client does not report, or if keys have moved."""
        found = self.topics.describe(self.job.topic)
        if len(found.partitions) > self.partitions:
            log.warning("%s has grown to %d partitions.", self.job.topic, len(found.partitions))
        metadata = replace(metadata, topic_id=_known(metadata.topic_id) or self.topic_id)
        self.topic_id = _known(str(found.topic_id)) or self.topic_id
        self.partitions = max(len(found.partitions), self.partitions)
        if conflict := self._input_conflict(metadata):
            raise Failure(f"{conflict}. {RELEARN}.")
        return self.partitions

    def _completed(self, old: GroupMetadata) -> GroupMetadata:
        """With the topic's id, if the brokers had none to give when the group was created."""
        if _known(old.topic_id) or not self.topic_id:
            return old
        new = replace(old, topic_id=self.topic_id, revision=old.revision + 1)
        propose_metadata(self.cluster, self.job.state_topic, new)
        return new

    def _recreated(self, old: GroupMetadata) -> bool:
        return bool(self.topic_id) and _known(old.topic_id) not in ("", self.topic_id)

    def _conflict(self, old: GroupMetadata) -> str | None:
        stored, shape = shape_of(old.shape), self.job.settings.shape
        pairs = {name: (_text(stored.get(name)), _text(shape.get(name))) for name in stored | shape}
        if changes := [f"{name} from {was} to {now}" for name, (was, now) in pairs.items() if was != now]:
            return f"The models of {old.group} mean nothing under these settings, which change {', '.join(changes)}"
        if self._route_is_overruled(old):
            return f"The group {old.group} was not created with --repartition {self.job.repartition}"
        return self._input_conflict(old)

    def _input_conflict(self, old: GroupMetadata) -> str | None:
        if self._recreated(old):
            return f"The topic {old.topic} has been deleted and created again"
        if self.partitions > old.partitions and old.route is Route.DIRECT and self.job.needs_grouping:
            return (
                f"The topic {old.topic} has grown from {old.partitions} to {self.partitions} partitions, "
                "so events no longer go where their models are"
            )
        return None

    def _first(self, state_partitions: int) -> GroupMetadata:
        new, found = self.draft(), self._committed(self.job.group)
        if any((each.metadata or "").startswith(SIGNATURE) for each in found.values()) and not self.job.relearn:
            # Another worker may have created the group just now.
            if raced := read_metadata(self.cluster, self.topics.admin, self.job.group, self.job.state_topic):
                return raced
            raise Failure(
                f"The group {self.job.group} has run before, but {self.job.state_topic} holds none of its state. "
                "Check --state-topic, or start with --relearn to learn afresh."
            )
        starts = [found[p].offset if p in found else start for p, start in enumerate(new.starts)]
        return self._routed(replace(new, starts=starts, state_partitions=state_partitions))

    def _successor(self, old: GroupMetadata) -> GroupMetadata:
        new = replace(self.draft(), epoch=old.epoch + 1, state_partitions=old.state_partitions)
        if self._recreated(old):
            return self._routed(replace(new, starts=[0] * self.partitions))
        if old.route is Route.DIRECT and self.partitions > old.partitions:
            # Keys have moved between partitions, so their history would end in false silences.
            new = replace(new, history=0)
        same_log = replace(new, log=old.log, starts=old.starts, route=old.route, routed_starts=old.routed_starts)
        if _grouping(old.shape) == _grouping(new.shape) and not self._route_is_overruled(old):
            return same_log
        done = self._committed(self.job.group if old.route is Route.DIRECT else self.job.router_group)
        starts = [max(done[p].offset if p in done else 0, old.start(p)) for p in range(self.partitions)]
        new = self._routed(replace(new, starts=starts))
        return same_log if old.route is new.route is Route.DIRECT else new

    def _route_is_overruled(self, old: GroupMetadata) -> bool:
        return self.job.needs_grouping and self.job.repartition == ("always" if old.route is Route.DIRECT else "never")

    def _routed(self, metadata: GroupMetadata) -> GroupMetadata:
        route = self.choose_route(self.partitions)
        if route is Route.DIRECT:
            return metadata
        count = self._provide(layout.repartition(self.job, self.partitions))
        ends = offsets.ends(self.topics.admin, self.job.repartition_topic, range(count))
        return replace(metadata, route=route, routed_starts=[ends[partition] for partition in range(count)])

    def _provide(self, topic: TopicSpec) -> int:
        """Returns its number of partitions."""
        self.topics.provide(topic)
        partitions = len(self.topics.describe(topic.name).partitions)
        if partitions < topic.least_partitions:
            raise Failure(f"The topic {topic.name} needs {topic.least_partitions} partitions or more. Add some.")
        try:
            settings = self.topics.settings(topic.name)
        except KafkaException as error:
            if topic.is_read or error.args[0].code() != KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise
            return partitions  # a wrong setting of an output topic shows at the first write
        if not settings and topic.policy:
            remedy = f"Make sure that it has cleanup.policy={topic.policy}."
            log.warning("This Kafka service does not tell the settings of %s. %s", topic.name, remedy)
        for name, value in topic.faults(settings):
            raise Failure(
                f"The topic {topic.name} has {name}={settings[name]}. Set it to {value}, or name another topic."
            )
        return partitions

    def _committed(self, group: str) -> dict[int, Any]:
        return offsets.GroupOffsets(self.cluster, group).of(self.job.topic, range(self.partitions))

    def _group_is_running(self) -> bool:
        groups = self.topics.admin.list_consumer_groups(request_timeout=TIMEOUT).result().valid
        return any(each.group_id == self.job.group and each.state.name not in ("EMPTY", "DEAD") for each in groups)


def _known(topic_id: str) -> str:
    """Brokers before Kafka 2.8 and Redpanda 25.2 give the zero id."""
    return "" if topic_id == ZERO_ID else topic_id


def _grouping(shape: dict[str, Any]) -> object:
    """What decides which events must meet in one partition."""
    return shape.get("key") or bool(shape.get("window"))


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode() if value is not None else "the default"
