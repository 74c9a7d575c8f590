"""The message keys with which events are sent, and the partitions to which they go."""

from collections.abc import Callable
from contextlib import suppress

from confluent_kafka import KafkaException, consistent, fnv1a, murmur2

from stream.config.settings import Settings
from stream.errors import BadSetting, Failure
from stream.formats.records import Records
from stream.formats.series import shown
from stream.kafka.sample import latest
from stream.kafka.topics import Topics
from stream.pipeline.decoder import Decoder
from stream.pipeline.schema import Schema

# The defaults of Java's clients, librdkafka's and Sarama's.
PARTITIONERS: tuple[Callable[[bytes, int], int], ...] = (murmur2, consistent, fnv1a)


class KeyReader:
    """Reads the key as alerts show it: the values of one or several fields, with slashes between."""

    def __init__(self, key: str) -> None:
        self.decoder = Decoder(Schema(), Settings(key=key))

    def read(self, records: Records) -> list[str | None]:
        """Of each record's last row."""
        keys: list[str | None] = [None] * len(records.values)
        for table in self.decoder.decode(records):
            for place, key in zip(table.places.tolist(), table.keys or (), strict=False):
                keys[place] = shown(key)
        schema = self.decoder.schema
        if complaint := schema.lacks(
            "--key", (name for name in self.decoder.settings.key_fields if not schema.find(name))
        ):
            raise BadSetting(complaint)
        return keys


class Placement:
    """Puts a key where the topic's latest records have it, and a new one where their producer would."""

    def __init__(self, topics: Topics, topic: str) -> None:
        self.partitions, self.homes = topics.partitions(topic), dict[bytes, int]()
        with suppress(Failure, KafkaException):  # one may be allowed to write and not to read
            for batch in latest(topics, topic, "isowatch.reader") if self.partitions > 1 else ():
                self.homes |= {key: batch.partition for message in batch.messages if (key := message.key())}
        self.partitioner = max(PARTITIONERS, key=self._explained)

    def __call__(self, key: str) -> int:
        encoded = key.encode()
        return self.homes[encoded] if encoded in self.homes else self.partitioner(encoded, self.partitions)

    def _explained(self, partitioner: Callable[[bytes, int], int]) -> int:
        return sum(partitioner(key, self.partitions) == home for key, home in self.homes.items())
