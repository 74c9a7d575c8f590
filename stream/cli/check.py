"""isowatch check"""

from collections.abc import Iterator
from typing import Any

from confluent_kafka import KafkaException

from stream import secrets
from stream.config.settings import MESSAGE_KEY
from stream.errors import Failure
from stream.formats.registry import Translator
from stream.kafka import layout
from stream.kafka.cluster import Cluster
from stream.kafka.feed import Translate
from stream.kafka.job import Job
from stream.kafka.preflight import Preflight, Requirement
from stream.kafka.repartition.inspector import Inspector
from stream.kafka.repartition.sample import choose_route
from stream.kafka.sample import check_against_topic
from stream.kafka.state.metadata import Route
from stream.kafka.topics import Topics
from stream.telemetry import terminal

USUAL_PARTITIONS = 6  # to size the group's topics by, while the input is hidden


class _NoSample(Exception):
    """The input is empty."""


def main(brokers: str, kafka: dict[str, str], registry: dict[str, str], **flags: Any) -> None:
    job, cluster = Job.from_flags(**flags), Cluster(brokers, kafka, flags.get("memory_limit"))
    translate = Translator(secrets.resolved(registry), keys=job.settings.key == MESSAGE_KEY, topic=job.topic)
    try:
        needs = list(_needs(Topics(cluster), job, translate))
    except KafkaException as error:
        raise cluster.refusal(error.args[0]) or Failure(f"Kafka does not answer: {cluster.explain(error)}.") from None
    for need in needs:
        print(f"# {terminal.plain(need.why)}\n{need.command}")
    if any(need.blocking for need in needs):
        raise Failure("`isowatch run` cannot start yet. Hand these commands to an administrator, then check again.")
    terminal.say("`isowatch run` can start.", "green")


def _needs(topics: Topics, job: Job, translate: Translate) -> Iterator[Requirement]:
    needs = Preflight(topics, job)
    unreadable = list(needs.of_input())
    if hidden := job.topic not in topics.visible():
        terminal.say(f"There is no topic {job.topic!r}, or none that you may see.", "yellow")
    partitions = USUAL_PARTITIONS if hidden else topics.partitions(job.topic)
    if not unreadable and job.state_topic not in topics.visible():
        check_against_topic(topics, job, translate)
    own, groups = [*layout.outputs(job), layout.state(job, partitions)], [job.group]
    if _may_repartition(topics, job, translate, partitions, readable=not unreadable):
        own.append(layout.repartition(job, partitions))
        groups.append(job.router_group)
    yield from unreadable
    for topic in own:
        yield from needs.of_topic(topic)
    for group in groups:
        yield from needs.of_group(group)
    if job.exactly_once:
        yield from needs.of_transactions()


def _may_repartition(topics: Topics, job: Job, translate: Translate, partitions: int, *, readable: bool) -> bool:
    def give_up() -> None:
        raise _NoSample

    if not readable:
        return job.needs_grouping and job.repartition != "never"
    try:
        return choose_route(topics, job, Inspector(job.settings, translate), partitions, give_up) is not Route.DIRECT
    except _NoSample:
        return True
