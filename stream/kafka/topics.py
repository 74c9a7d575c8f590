"""Finding and creating topics."""

import difflib
import time
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import NewTopic  # type: ignore[attr-defined]

from stream.errors import Failure
from stream.kafka.cluster import Cluster

PATIENCE = 5.0  # seconds; at the start, a user is waiting and a typing error is likelier than an outage


class Topics:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.admin = cluster, cluster.admin()

    def partitions(self, topic: str) -> int:
        """Of a topic that must exist."""
        known = self._list()
        if topic not in known:
            alike = difflib.get_close_matches(topic, known, n=1)
            hint = f"Did you mean {alike[0]!r}?" if alike else "Check --topic, or create it with `isowatch send`."
            raise Failure(f"There is no topic {topic!r} at {self.cluster.brokers}, or none that you may see. {hint}")
        return len(known[topic].partitions)

    def ensure(self, topic: str, partitions: int = 1) -> None:
        """Create the topic if it is absent."""
        if topic in self._list():
            return
        try:
            self.admin.create_topics([NewTopic(topic, partitions)], request_timeout=30)[topic].result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                reason = error.args[0].str().rstrip(".")
                raise Failure(
                    f"Cannot create the topic {topic!r}: {reason}. Have it created, or name another."
                ) from None
        deadline = time.monotonic() + PATIENCE
        while topic not in self._list() and time.monotonic() < deadline:
            time.sleep(0.05)

    def _list(self) -> dict[str, Any]:
        try:
            topics: dict[str, Any] = self.admin.list_topics(timeout=PATIENCE).topics
        except KafkaException as error:
            self.admin.poll(0)  # delivers the error that tells why
            cause = self.cluster.last_error or error.args[0].str()
            remedy = "Check --brokers and any -X security settings."
            raise Failure(f"Cannot reach Kafka at {self.cluster.brokers}: {cause}. {remedy}") from None
        return topics
