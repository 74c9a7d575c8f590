"""Finding, creating and checking topics."""

import difflib
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType  # type: ignore[attr-defined]

from stream.errors import Failure
from stream.kafka import offsets
from stream.kafka.cluster import TIMEOUT, Cluster, is_unsupported

STARTUP_SECONDS = 5.0  # at the start, a user is waiting and a typing error is likelier than an outage
LEAST_MESSAGE_BYTES = 1_000_000
BAD_REQUESTS = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG, KafkaError.INVALID_REQUEST)


@dataclass(frozen=True)
class TopicSpec:
    """A topic that a group writes."""

    name: str
    partitions: int = 1
    least_partitions: int = 1
    policy: str | None = None  # the cleanup.policy that it needs
    preferred: Mapping[str, Sequence[float]] = field(default_factory=dict)  # each gets its first value that is allowed
    is_read: bool = False

    @property
    def required(self) -> dict[str, str]:
        return {"cleanup.policy": self.policy} if self.policy else {}

    def faults(self, settings: dict[str, str]) -> Iterator[tuple[str, str]]:
        """Each setting of an existing topic that would lose data, with the value that it needs."""
        yield from ((name, value) for name, value in self.required.items() if settings.get(name, value) != value)
        if int(settings.get("max.message.bytes", LEAST_MESSAGE_BYTES)) < LEAST_MESSAGE_BYTES:
            yield "max.message.bytes", str(LEAST_MESSAGE_BYTES)


class Topics:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.admin = cluster, cluster.admin()

    def partitions(self, topic: str) -> int:
        """Of a topic that must exist."""
        known = self.visible()
        if topic not in known:
            alike = difflib.get_close_matches(topic, known, n=1)
            hint = f"Did you mean {alike[0]!r}?" if alike else "Check --topic, or create it with `isowatch send`."
            raise Failure(f"There is no topic {topic!r} at {self.cluster.brokers}, or none that you may see. {hint}")
        return len(known[topic].partitions)

    def count_records(self, topic: str) -> int:
        """At most: markers and compacted records count too."""
        partitions = range(len(self.describe(topic).partitions))
        lows, ends = (mark(self.admin, topic, partitions) for mark in (offsets.beginnings, offsets.ends))
        return sum(ends.values()) - sum(lows.values())

    def describe(self, topic: str) -> Any:
        """With its id, its partitions, and what we may do with it."""
        asked = TopicCollection([topic])
        answers = self.admin.describe_topics(asked, include_authorized_operations=True, request_timeout=TIMEOUT)
        return answers[topic].result()

    def settings(self, topic: str) -> dict[str, str]:
        """Empty on a service that does not tell them."""
        asked = [ConfigResource(ResourceType.TOPIC, topic)]
        (answer,) = self.admin.describe_configs(asked, request_timeout=TIMEOUT).values()
        try:
            return {name: entry.value for name, entry in answer.result().items() if entry.value is not None}
        except KafkaException as error:
            if is_unsupported(error.args[0]):
                return {}
            raise

    def largest_record(self, topic: str) -> int:
        return int(self.settings(topic).get("max.message.bytes", LEAST_MESSAGE_BYTES))

    def negotiate(self, spec: TopicSpec) -> tuple[dict[str, str], KafkaError | None]:
        """The settings to create a topic with, and the cluster's objection to that request if it has one."""

        def objection(settings: dict[str, str]) -> KafkaError | None:
            return self._create(spec.name, spec.partitions, settings, validate_only=True)

        settings = spec.required | {name: str(values[0]) for name, values in spec.preferred.items()}
        if not (error := objection(settings)) or error.code() not in BAD_REQUESTS:
            return settings, error
        if error := objection(settings := spec.required):
            return settings, error
        for name, values in spec.preferred.items():
            tries = (settings | {name: str(value)} for value in values)
            settings = next((each for each in tries if not objection(each)), settings)
        return settings, None

    def provide(self, spec: TopicSpec) -> None:
        if spec.name not in self.visible():
            self.ensure(spec.name, spec.partitions, self.negotiate(spec)[0])

    def ensure(self, topic: str, partitions: int = 1, settings: Mapping[str, str] = {}) -> None:
        """Create the topic if it is absent."""
        if topic in self.visible():
            return
        if error := self._create(topic, partitions, dict(settings)):
            remedy = "Have it created, or name another. `isowatch check` lists what to ask for."
            raise Failure(f"Cannot create the topic {topic!r}: {self.cluster.explain(error)}. {remedy}")
        deadline = time.monotonic() + STARTUP_SECONDS
        while time.monotonic() < deadline:  # until its partitions have leaders
            with suppress(KafkaException):
                offsets.ends(self.admin, topic, range(len(self.describe(topic).partitions)))
                return
            time.sleep(0.05)

    def _create(self, topic: str, partitions: int, settings: dict[str, str], **options: bool) -> KafkaError | None:
        asked = self.admin.create_topics([NewTopic(topic, partitions, config=settings)], request_timeout=30, **options)
        failure = asked[topic].exception()
        error: KafkaError | None = failure.args[0] if failure else None
        return error if error and error.code() != KafkaError.TOPIC_ALREADY_EXISTS else None

    def visible(self) -> dict[str, Any]:
        try:
            topics: dict[str, Any] = self.admin.list_topics(timeout=STARTUP_SECONDS).topics
        except KafkaException as error:
            self.admin.poll(0)  # delivers the error that tells why
            cause = self.cluster.last_error or self.cluster.explain(error)
            remedy = "Check --brokers and any -X security settings."
            raise Failure(f"Cannot reach Kafka at {self.cluster.brokers}: {cause}. {remedy}") from None
        return topics
