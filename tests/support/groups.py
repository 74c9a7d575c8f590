"""A detector on a topic of its own, and the same records replayed for comparison."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count

import msgspec
import numpy as np
from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType

from stream.kafka import offsets
from stream.kafka.cluster import Cluster
from stream.kafka.topics import Topics
from tests.support.commands import ANY_PORT, Background, background, eventually, isowatch
from tests.support.kafka import QUICK, produce, read_all
from tests.support.streams import START, replay

HOSTS = 12
VALUED = ("--brokers", "--key", "--from")


def fleet(rng, minutes, spikes=(), first=0):
    """An event of each host every minute. Host `minute % HOSTS` spikes in each minute of `spikes`."""
    records = []
    for minute in range(first, first + minutes):
        size = 10 * 2 ** (minute / 50)  # each far beyond the last
        cpu = rng.normal(40, 2, HOSTS) * np.where((np.arange(HOSTS) == minute % HOSTS) & (minute in spikes), size, 1)
        events = ({"timestamp": START + 60 * minute, "host": f"h{host}", "cpu": cpu[host]} for host in range(HOSTS))
        records += [json.dumps(event).encode() for event in events]
    return records


def host_of(record):
    return json.loads(record)["host"]


def nameless(alerts):
    """Without what depends on the names of the topic and the group. An id becomes the place where it first shows."""
    first = {}
    for alert in alerts:
        for name in ("incident", "id"):
            first.setdefault(alert[name], [alert["source"]["partition"], alert["source"]["offset"], alert["key"]])
    return [
        alert
        | {"id": first[alert["id"]], "incident": first[alert["incident"]]}
        | {"source": alert["source"] | {"topic": ""}, "detector": alert["detector"] | {"group": ""}}
        for alert in alerts
    ]


def replayed(records, **settings):
    """What a one-partition topic of these records must give."""
    return nameless(json.loads(msgspec.json.encode(replay(records, **{"key": "host"} | settings).alerts)))


class Group:
    def __init__(self, brokers, topic, logs):
        self.brokers, self.topic, self.name = brokers, topic, f"isowatch.{topic}"
        self.state_topic, self.cluster = f"{self.name}.state", Cluster(brokers)
        self.topics, self.logs = Topics(self.cluster), (logs / f"worker-{number}.log" for number in count())
        self.admin, self.offsets = self.topics.admin, offsets.GroupOffsets(self.cluster, self.name, settled=False)
        self.flags = ["--key", "host", "--from", "beginning", "--no-idle-ticks"]

    def send(self, records, partitions=1, key=host_of, **placing):
        self.topics.ensure(self.topic, partitions)
        produce(self.brokers, self.topic, records, key, **placing)

    def command(self, *flags):
        """`flags` replace those of the same name."""
        usual = ["--brokers", self.brokers, "--topic", self.topic, *ANY_PORT, *self.flags]
        replaced = {
            place + step for place, word in enumerate(usual) if word in flags and word in VALUED for step in (0, 1)
        }
        return "run", *(word for place, word in enumerate(usual) if place not in replaced), *QUICK, *flags

    def drain(self, *flags, status=0):
        """Returns what it said."""
        return isowatch(*self.command("--exit-at-end", *flags), status=status).stderr

    @contextmanager
    def worker(self, *flags) -> Iterator[Background]:
        with background(next(self.logs), *self.command(*flags)) as worker:
            yield worker

    def alerts(self):
        return [json.loads(message.value()) for message in read_all(self.brokers, f"{self.topic}.alerts")]

    def planted(self):
        """The alerts about `fleet`'s spikes, and not about any noise."""
        return [alert for alert in self.alerts() if alert["fields"] and alert["fields"][0]["value"] > 1000]

    def pages(self):
        """The minute and key of each of their incidents."""
        opened = [a for a in self.planted() if a["status"] == "firing" and a["time"] == a["since"]]
        return sorted((int(datetime.fromisoformat(a["time"]).timestamp() - START) // 60, a["key"]) for a in opened)

    def endings(self):
        return [alert["reason"] for alert in self.planted() if alert["status"] == "resolved"]

    def state(self):
        return [(message.key().decode(), message.value()) for message in read_all(self.brokers, self.state_topic)]

    def await_done(self):
        ends = offsets.ends(self.admin, self.topic, range(self.topics.partitions(self.topic)))

        def reached():
            with suppress(KafkaException):  # a new cluster has no coordinator yet
                return self.offsets.reached(self.topic, ends)

        eventually(reached)

    def await_ready(self, worker):
        eventually(lambda: worker.ready and worker.metric("isowatch_owned_partitions"))

    def reset(self, offset):
        wanted = ConsumerGroupTopicPartitions(self.name, [TopicPartition(self.topic, 0, offset)])
        self.admin.alter_consumer_group_offsets([wanted])[self.name].result()

    def members(self):
        return [
            member.member_id for member in self.admin.describe_consumer_groups([self.name])[self.name].result().members
        ]

    def configure(self, topic, name, value):
        entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        self.admin.incremental_alter_configs([ConfigResource(ResourceType.TOPIC, topic, incremental_configs=[entry])])
        eventually(lambda: self.topics.settings(topic)[name] == value)

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        eventually(lambda: topic not in self.topics.visible())

    def delete_before(self, offset):
        for answer in self.admin.delete_records([TopicPartition(self.topic, 0, offset)]).values():
            answer.result()
