"""How to reach a cluster, and the clients that do."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from stream import secrets
from stream.errors import BadSetting, Failure
from stream.kafka.iam import with_iam

CLIENT_LOG = logging.getLogger("librdkafka")  # silent without `-X debug=`, since what matters arrives as an error
CLIENT_LOG.setLevel(logging.CRITICAL)
READING = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
}
TIMEOUT = 10.0  # seconds for one request
# The client decompresses all of a fetch at once, and zstd can shrink records several thousandfold.
LIMIT_PER_FETCH = 32_768

Client = TypeVar("Client", Consumer, Producer, AdminClient)


@dataclass
class Cluster:
    """The user's client settings override our defaults, but not what correctness depends on."""

    brokers: str
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    memory_limit: int | None = None  # bytes, of the process
    last_error: str = ""  # the latest that any client has reported

    def __post_init__(self) -> None:
        secrets.register_urls(self.brokers)
        self.settings = with_iam(self.brokers, secrets.resolved(self.settings))
        if "debug" in self.settings:
            CLIENT_LOG.setLevel(logging.DEBUG)

    @property
    def username(self) -> str:
        """The SASL user name, or a placeholder if there is none or it is secret."""
        name = self.settings.get("sasl.username")
        return name if name and not secrets.is_secret(name) else "YOUR_PRINCIPAL"

    def admin(self) -> AdminClient:
        return self._client(AdminClient, {}, {})

    def consumer(self, group: str, fixed: Mapping[str, Any] = {}) -> Consumer:
        """One that reads what it is assigned. The client wants a group's name, though it never joins."""
        defaults: dict[str, Any] = {
            "fetch.queue.backoff.ms": 10,  # the default of 1 s stalls a consumer that drains its queue
            "fetch.wait.max.ms": 100,  # a newly assigned partition waits for the fetch under way
        }
        if self.memory_limit:
            fetch = min(self.memory_limit // LIMIT_PER_FETCH, 2**20)
            defaults |= dict.fromkeys(("fetch.max.bytes", "max.partition.fetch.bytes"), fetch)
            defaults["queued.max.messages.kbytes"] = fetch // 2
            fixed = {**fixed, "message.max.bytes": fetch}  # the client refuses a larger one; it limits no read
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
        usual = {"enable.idempotence": True, "acks": "all", "partitioner": "murmur2_random"}
        reports = {"on_delivery": on_failure, "delivery.report.only.error": True} if on_failure else {}
        return self._client(Producer, {**usual, **defaults}, {**reports, **fixed})

    def explain(self, error: KafkaError | KafkaException) -> str:
        """The client's message, with secrets redacted."""
        cause = error.args[0] if isinstance(error, KafkaException) else error
        return secrets.redacted_by_word(cause.str().rstrip("."))

    def tolerate(self, error: KafkaException) -> None:
        """Raises if the error is permanent."""
        if refusal := self.refusal(error.args[0]):
            raise refusal from None

    def refusal(self, error: KafkaError) -> Failure | None:
        """The failure to raise, if the error is permanent."""
        if "AUTHORIZATION" in error.name():
            return Failure(f"Kafka refuses this worker: {self.explain(error)}. `isowatch check` lists what to ask for.")
        if error.code() in (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE):
            remedy = "The topics that isowatch writes need a max.message.bytes of 1000000 or more."
            return Failure(f"Kafka refuses a record: {self.explain(error)}. {remedy}")
        if is_unsupported(error):
            return Failure(f"Kafka lacks something that isowatch needs: {self.explain(error)}.")
        if error.code() == KafkaError.UNSUPPORTED_COMPRESSION_TYPE:
            return Failure("Kafka refuses the compression of a record. Set -X compression.type=none.")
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
            "log_level": 7 if "debug" in self.settings else 0,  # lines wait in memory until a client is polled
            "error_cb": self._note,
        }
        # The client applies them in order, so `fixed` comes last and also overrides a setting given by an alias.
        chosen = {name: value for name, value in (common | defaults | self.settings).items() if name not in fixed}
        try:
            return kind(chosen | fixed)
        except KafkaException as error:
            if error.args[0].code() == KafkaError.SASL_AUTHENTICATION_FAILED:  # no token for now
                raise
            raise BadSetting(f"The Kafka client refuses its settings: {self.explain(error)}. Check -X.") from None


def is_unsupported(error: KafkaError) -> bool:
    return error.code() in (KafkaError._UNSUPPORTED_FEATURE, KafkaError.UNSUPPORTED_VERSION)
