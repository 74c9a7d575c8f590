"""isowatch send"""

import time
from itertools import chain, islice, repeat

from stream.config.settings import MESSAGE_KEY
from stream.config.syntax import parse_names
from stream.errors import BadSetting, Failure
from stream.formats.files import read_records
from stream.kafka.cluster import Cluster
from stream.kafka.message_keys import KeyReader, Placement
from stream.kafka.sender import Sender
from stream.kafka.topics import Topics
from stream.telemetry import terminal


def main(file: str, brokers: str, topic: str, kafka: dict[str, str], key: str | None, partitions: int) -> None:
    if key == MESSAGE_KEY:
        raise BadSetting(
            f"A file has no message keys for {MESSAGE_KEY} to mean. Give --key the field to make them from."
        )
    began, cluster = time.monotonic(), Cluster(brokers, kafka)
    with terminal.progress("Sending") as progress:
        batches = read_records(file, exact=parse_names(key or ""), progress=progress)
        keys = KeyReader(key).read if key else lambda _: repeat(None)
        keyed = ((list(records.values), keys(records)) for records in batches)
        first = list(islice(keyed, 1))  # a wrong file or key should leave no topic behind
        (topics := Topics(cluster)).ensure(topic, partitions)
        sender = Sender(cluster, topic, Placement(topics, topic) if key and "partitioner" not in kafka else None)
        try:
            for values, own_keys in chain(first, keyed):
                sender.send(values, own_keys)
        finally:
            sender.finish()
    sent, seconds = sender.sent - sender.failures.total(), time.monotonic() - began
    terminal.say(f"Sent {sent:,} events to {topic} in {seconds:.1f} s ({sent / seconds:,.0f} a second).")
    if sender.failures:
        reasons = "; ".join(f"{count:,}: {reason}" for reason, count in sender.failures.items())
        raise Failure(f"Some events were not sent. {reasons}")
