"""What a group lacks on a cluster, as the commands that would provide it."""

import shlex
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from stream.kafka.cluster import TIMEOUT, is_unsupported
from stream.kafka.job import Job
from stream.kafka.publisher import init_transactions, transaction_settings
from stream.kafka.topics import Topics, TopicSpec

OPERATIONS = {"Read": "READ", "Write": "WRITE", "DescribeConfigs": "DESCRIBE_CONFIGS"}  # the tool's and client's names
# A new cluster creates its offsets topic when it is first asked for a coordinator.
NO_COORDINATOR = (
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.NOT_COORDINATOR,
)


@dataclass(frozen=True)
class Requirement:
    why: str
    command: str
    blocking: bool = True


class Preflight:
    def __init__(self, topics: Topics, job: Job) -> None:
        self.topics, self.cluster, self.admin, self.job = topics, topics.cluster, topics.admin, job
        self.principal = "User:" + self.cluster.username

    def of_input(self) -> Iterator[Requirement]:
        yield from self._topic_access(self.job.topic, ["Read"], self._described(self.job.topic))

    def of_topic(self, topic: TopicSpec) -> Iterator[Requirement]:
        found = self._described(topic.name)
        if not found:
            settings, objection = self.topics.negotiate(topic)
            why, creatable = f"{topic.name} is missing; `run` would create it", not objection
            if objection:
                why = (
                    f"{topic.name} is missing or hidden, and `run` cannot create it: {self.cluster.explain(objection)}"
                )
            configs = [word for name, value in settings.items() for word in ("--config", f"{name}={value}")]
            create = ["--create", "--if-not-exists", "--topic", topic.name, "--partitions", topic.partitions, *configs]
            yield Requirement(why, self._command("kafka-topics", *create), blocking=not creatable)
            if creatable:
                return
        needed = ["Read", "Write", "DescribeConfigs"] if topic.is_read else ["Write"]
        yield from self._topic_access(topic.name, needed, found)
        if found and len(found.partitions) < topic.least_partitions:
            alter = ["--alter", "--topic", topic.name, "--partitions", topic.partitions]
            yield Requirement(f"{topic.name} has too few partitions", self._command("kafka-topics", *alter))
        if found and _allows(found, "DescribeConfigs"):
            settings = self.topics.settings(topic.name)
            for name, value in topic.faults(settings) if settings else topic.required.items():
                alter = ["--alter", "--topic", topic.name, "--add-config", f"{name}={value}"]
                why = f"{topic.name} has the wrong {name}" if settings else f"{topic.name} does not tell its {name}"
                yield Requirement(why, self._command("kafka-configs", *alter), blocking=bool(settings))

    def of_group(self, group: str) -> Iterator[Requirement]:
        if not self._may_join(group):
            yield self._grant(f"the group {group}", ["Read"], "--group", group)

    def of_transactions(self) -> Iterator[Requirement]:
        prefix = f"{self.job.group}."
        try:
            producer = self.cluster.producer(fixed=transaction_settings(self.cluster, f"{prefix}check"))
            init_transactions(self.cluster, producer, 3 * TIMEOUT)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
                raise
            resource = "--transactional-id", prefix, "--resource-pattern-type", "prefixed"
            yield self._grant(f"transactional ids that begin with {prefix!r}", ["Write"], *resource)

    def _may_join(self, group: str) -> bool:
        deadline = time.monotonic() + 3 * TIMEOUT
        while True:
            asked = self.admin.describe_consumer_groups(
                [group], include_authorized_operations=True, request_timeout=TIMEOUT
            )
            try:
                return _allows(asked[group].result(), "Read")
            except KafkaException as error:
                code = error.args[0].code()
                if code == KafkaError.GROUP_AUTHORIZATION_FAILED or is_unsupported(error.args[0]):
                    return is_unsupported(error.args[0])
                if code not in NO_COORDINATOR or time.monotonic() > deadline:
                    raise
            time.sleep(0.2)

    def _topic_access(self, name: str, needed: list[str], found: Any) -> Iterator[Requirement]:
        if lacking := [operation for operation in needed if not _allows(found, operation)]:
            yield self._grant(f"the topic {name}", lacking, "--topic", name)

    def _described(self, topic: str) -> Any:
        return self.topics.describe(topic) if topic in self.topics.visible() else None

    def _grant(self, what: str, operations: list[str], *resource: str) -> Requirement:
        flags = [word for operation in operations for word in ("--operation", operation)]
        command = self._command("kafka-acls", "--add", "--allow-principal", self.principal, *flags, *resource)
        return Requirement(f"{' and '.join(operations)} on {what}", command)

    def _command(self, tool: str, *words: object) -> str:
        return shlex.join([f"{tool}.sh", "--bootstrap-server", self.cluster.brokers, *map(str, words)])


def _allows(described: Any, operation: str) -> bool:
    """True if the broker does not tell."""
    if not described:
        return False
    allowed = described.authorized_operations
    return allowed is None or OPERATIONS[operation] in {each.name for each in allowed}
