"""How to reach a cluster, and the clients that do."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from stream import secrets
from stream.errors import BadSetting, Failure

CLIENT_LOG = logging.getLogger("librdkafka")
CLIENT_LOG.setLevel(logging.CRITICAL)  # what matters reaches us as an error
READING = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
}
TIMEOUT = 10.0  # seconds for one request

Client = TypeVar("Client", Consumer, Producer, AdminClient)


@dataclass
class Cluster:
    """The user's client settings override our defaults, but not what correctness depends on."""

    brokers: str
    settings: dict[str, str] = field(default_factory=dict, repr=False)
    last_error: str = ""  # what a client last had against a broker

    def __post_init__(self) -> None:
        self.settings = secrets.resolved(self.settings)
        secrets.register_urls(self.brokers)

    @property
    def username(self) -> str:
        """As far as the settings tell it, and it is no secret."""
        name = self.settings.get("sasl.username")
        return name if name and not secrets.is_secret(name) else "YOUR_PRINCIPAL"

    def admin(self) -> AdminClient:
        return self._client(AdminClient, {}, {})

    def consumer(self, group: str, fixed: Mapping[str, Any] = {}) -> Consumer:
        """One that reads what it is assigned. The client wants a group's name, though it never joins."""
        defaults = {
            "fetch.queue.backoff.ms": 10,  # the stock second starves a consumer that keeps up
            "fetch.wait.max.ms": 100,  # a newly assigned partition waits for the fetch under way
            "auto.offset.reset": "earliest",
        }
        return self._client(Consumer, defaults, {**READING, "group.id": group, **fixed})

    def member(self, group: str) -> Consumer:
        """One that joins the group."""
        defaults: dict[str, Any] = {"topic.metadata.refresh.interval.ms": 10_000}  # to notice new partitions
        fixed = READING | {"group.id": group}
        if self.settings.get("group.protocol") != "consumer":  # under which the broker decides all this
            defaults |= {"session.timeout.ms": 15_000, "heartbeat.interval.ms": 500}
            fixed |= {"group.protocol": "classic", "partition.assignment.strategy": "cooperative-sticky"}
        return self._client(Consumer, defaults, fixed)

    def producer(
        self,
        defaults: Mapping[str, Any] = {},
        fixed: Mapping[str, Any] = {},
        on_failure: Callable[..., None] | None = None,
    ) -> Producer:
        # murmur2 is how Java clients place keys, so ours land on the same partitions as theirs.
        usual = {"enable.idempotence": True, "partitioner": "murmur2_random"}
        reports = {"on_delivery": on_failure, "delivery.report.only.error": True} if on_failure else {}
        return self._client(Producer, {**usual, **defaults}, {**reports, **fixed})

    def explain(self, error: KafkaError | KafkaException) -> str:
        """The client's words, which may quote a setting, with no secret in them."""
        cause = error.args[0] if isinstance(error, KafkaException) else error
        return secrets.redacted_by_word(cause.str().rstrip("."))

    def tolerate(self, error: KafkaException) -> None:
        """Unless waiting cannot help."""
        if refusal := self.refusal(error.args[0]):
            raise refusal from None

    def refusal(self, error: KafkaError) -> Failure | None:
        """The failure to end with, if waiting cannot help."""
        if "AUTHORIZATION" in error.name():
            return Failure(f"Kafka refuses this worker: {self.explain(error)}. `isowatch check` lists what to ask for.")
        if error.code() in (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE):
            remedy = "The topics that isowatch writes need a max.message.bytes of 1000000 or more."
            return Failure(f"Kafka refuses a record: {self.explain(error)}. {remedy}")
        if error.code() in (KafkaError._UNSUPPORTED_FEATURE, KafkaError.UNSUPPORTED_VERSION):
            remedy = "If this service has no transactions, use --delivery at-least-once."
            return Failure(f"Kafka lacks something that isowatch needs: {self.explain(error)}. {remedy}")
        return None

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self.last_error = self.explain(error)

    def _client(self, kind: type[Client], defaults: dict[str, Any], fixed: dict[str, Any]) -> Client:
        common: dict[str, Any] = {
            "bootstrap.servers": self.brokers,
            "client.id": "isowatch",
            "allow.auto.create.topics": False,  # they would get the wrong settings
            "reconnect.backoff.max.ms": 2000,
            "logger": CLIENT_LOG,
            "log_level": 0,  # lines wait in memory until a client is polled
            "error_cb": self._note,
        }
        try:
            return kind(common | defaults | self.settings | fixed)
        except KafkaException as error:
            raise BadSetting(f"The Kafka client refuses its settings: {self.explain(error)}. Check -X.") from None
