"""What a group lacks on a cluster, as the commands that would provide it."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import NewTopic  # type: ignore[attr-defined]

from stream.kafka.cluster import TIMEOUT
from stream.kafka.job import Job
from stream.kafka.layout import OwnTopic
from stream.kafka.topics import Topics

OPERATIONS = {"Read": "READ", "Write": "WRITE", "DescribeConfigs": "DESCRIBE_CONFIGS"}  # the tool's and client's names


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

    def of_topic(self, topic: OwnTopic) -> Iterator[Requirement]:
        found = self._described(topic.name)
        if not found:
            creatable = self._may_create(topic)
            why = f"{topic.name} " + ("is missing; `run` would create it" if creatable else "is missing, or hidden")
            configs = [word for name, value in topic.settings.items() for word in ("--config", f"{name}={value}")]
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
            for name, value in topic.faults(self.topics.settings(topic.name)):
                alter = ["--alter", "--topic", topic.name, "--add-config", f"{name}={value}"]
                yield Requirement(f"{topic.name} has the wrong {name}", self._command("kafka-configs", *alter))

    def of_group(self, group: str) -> Iterator[Requirement]:
        asked = self.admin.describe_consumer_groups(
            [group], include_authorized_operations=True, request_timeout=TIMEOUT
        )
        if not _allows(_unless_refused(asked[group]), "Read"):
            yield self._grant(f"the group {group}", ["Read"], "--group", group)

    def of_transactions(self) -> Iterator[Requirement]:
        prefix = f"{self.job.group}."
        try:
            self.cluster.producer(fixed={"transactional.id": f"{prefix}check"}).init_transactions(3 * TIMEOUT)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
                raise
            resource = "--transactional-id", prefix, "--resource-pattern-type", "prefixed"
            yield self._grant(f"transactional ids that begin with {prefix!r}", ["Write"], *resource)

    def _topic_access(self, name: str, needed: list[str], found: Any) -> Iterator[Requirement]:
        if lacking := [operation for operation in needed if not _allows(found, operation)]:
            yield self._grant(f"the topic {name}", lacking, "--topic", name)

    def _described(self, topic: str) -> Any:
        return self.topics.describe(topic) if topic in self.topics.visible() else None

    def _may_create(self, topic: OwnTopic) -> bool:
        asked = self.admin.create_topics([NewTopic(topic.name, topic.partitions)], validate_only=True)
        return asked[topic.name].exception() is None

    def _grant(self, what: str, operations: list[str], *resource: str) -> Requirement:
        flags = [word for operation in operations for word in ("--operation", operation)]
        command = self._command("kafka-acls", "--add", "--allow-principal", self.principal, *flags, *resource)
        return Requirement(f"{' and '.join(operations)} on {what}", command)

    def _command(self, tool: str, *words: object) -> str:
        return shlex.join([f"{tool}.sh", "--bootstrap-server", self.cluster.brokers, *map(str, words)])


def _allows(described: Any, operation: str) -> bool:
    """A broker that does not tell is given the benefit of the doubt."""
    if not described:
        return False
    allowed = described.authorized_operations
    return allowed is None or OPERATIONS[operation] in {each.name for each in allowed}


def _unless_refused(answer: Any) -> Any:
    try:
        return answer.result()
    except KafkaException as error:
        if error.args[0].code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
            raise
        return None
