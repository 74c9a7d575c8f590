"""How to reach a cluster, and the clients that do."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from stream.errors import BadSetting

CLIENT_LOG = logging.getLogger("librdkafka")
CLIENT_LOG.setLevel(logging.CRITICAL)  # what matters reaches us as an error
READING = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
}

Client = TypeVar("Client", Consumer, Producer, AdminClient)


@dataclass
class Cluster:
    """The user's client settings override our defaults, but not what correctness depends on."""

    brokers: str
    settings: dict[str, str] = field(default_factory=dict, repr=False)
    last_error: str = ""  # what a client last had against a broker

    def admin(self) -> AdminClient:
        return self._client(AdminClient, {}, {})

    def consumer(self, group: str) -> Consumer:
        defaults = {
            "partition.assignment.strategy": "cooperative-sticky",
            "fetch.queue.backoff.ms": 10,  # the stock second starves a consumer that keeps up
            "auto.offset.reset": "earliest",
        }
        if self.settings.get("group.protocol") == "consumer":
            del defaults["partition.assignment.strategy"]  # the broker assigns
        return self._client(Consumer, defaults, READING | {"group.id": group})

    def producer(self, transactional_id: str | None = None, on_failure: Callable[..., None] | None = None) -> Producer:
        # murmur2 is how Java clients place keys, so ours land on the same partitions as theirs.
        defaults = {"enable.idempotence": True, "partitioner": "murmur2_random"}
        fixed: dict[str, Any] = {"transactional.id": transactional_id} if transactional_id else {}
        if on_failure:
            fixed |= {"on_delivery": on_failure, "delivery.report.only.error": True}
        return self._client(Producer, defaults, fixed)

    def _client(self, kind: type[Client], defaults: dict[str, Any], fixed: dict[str, Any]) -> Client:
        common: dict[str, Any] = {
            "bootstrap.servers": self.brokers,
            "client.id": "isowatch",
            "logger": CLIENT_LOG,
            "error_cb": self._note,
        }
        try:
            return kind(common | defaults | self.settings | fixed)
        except KafkaException as error:
            raise BadSetting(f"The Kafka client refuses its settings: {error.args[0].str()}. Check -X.") from None

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self.last_error = error.str()
