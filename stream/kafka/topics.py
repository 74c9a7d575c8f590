"""Finding, creating and checking topics."""

import difflib
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType  # type: ignore[attr-defined]

from stream.errors import Failure
from stream.kafka import offsets
from stream.kafka.cluster import TIMEOUT, Cluster

STARTUP_SECONDS = 5.0  # seconds; at the start, a user is waiting and a typing error is likelier than an outage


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

    def describe(self, topic: str) -> Any:
        """With its id, its partitions, and what we may do with it."""
        asked = TopicCollection([topic])
        answers = self.admin.describe_topics(asked, include_authorized_operations=True, request_timeout=TIMEOUT)
        return answers[topic].result()

    def settings(self, topic: str) -> dict[str, str]:
        (answer,) = self.admin.describe_configs(
            [ConfigResource(ResourceType.TOPIC, topic)], request_timeout=TIMEOUT
        ).values()
        return {name: entry.value for name, entry in answer.result().items()}

    def ensure(self, topic: str, partitions: int = 1, settings: Mapping[str, str] | None = None) -> None:
        """Create the topic if it is absent."""
        if topic in self.visible():
            return
        try:
            wanted = NewTopic(topic, partitions, config=dict(settings or {}))
            self.admin.create_topics([wanted], request_timeout=30)[topic].result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                remedy = "Have it created, or name another. `isowatch check` lists what to ask for."
                raise Failure(f"Cannot create the topic {topic!r}: {self.cluster.explain(error)}. {remedy}") from None
        deadline = time.monotonic() + STARTUP_SECONDS
        while time.monotonic() < deadline:  # until its partitions have leaders
            with suppress(KafkaException):
                offsets.ends(self.admin, topic, range(len(self.describe(topic).partitions)))
                return
            time.sleep(0.05)

    def visible(self) -> dict[str, Any]:
        try:
            topics: dict[str, Any] = self.admin.list_topics(timeout=STARTUP_SECONDS).topics
        except KafkaException as error:
            self.admin.poll(0)  # delivers the error that tells why
            cause = self.cluster.last_error or self.cluster.explain(error)
            remedy = "Check --brokers and any -X security settings."
            raise Failure(f"Cannot reach Kafka at {self.cluster.brokers}: {cause}. {remedy}") from None
        return topics
