"""A plain client's view of a topic."""

from contextlib import closing
from itertools import repeat

from confluent_kafka import Consumer, Producer, TopicPartition

SESSION_SECONDS = 3
QUICK = ("-X", f"session.timeout.ms={SESSION_SECONDS * 1000}", "-X", "transaction.timeout.ms=5000")


def read_all(brokers, topic):
    """The committed messages, once the transactions now open are settled."""
    config = {"bootstrap.servers": brokers, "group.id": "test", "enable.auto.commit": False}
    with closing(Consumer(config | {"isolation.level": "read_uncommitted"})) as consumer:
        partitions = consumer.list_topics(topic, 30).topics[topic].partitions
        marks = {p: consumer.get_watermark_offsets(TopicPartition(topic, p), 30) for p in partitions}
    with closing(Consumer(config | {"enable.partition.eof": True, "fetch.queue.backoff.ms": 10})) as consumer:
        consumer.assign([TopicPartition(topic, p, low) for p, (low, _) in marks.items()])
        messages = []
        while marks:
            message = consumer.poll(60)
            if not message.error():
                messages.append(message)
            elif message.offset() >= marks.get(message.partition(), (0, 0))[1]:
                marks.pop(message.partition(), None)
        return messages


def produce(
    brokers, topic, values, key=lambda value: None, partition=lambda: -1, timestamps=None, partitioner="murmur2_random"
):
    producer = Producer({"bootstrap.servers": brokers, "max.in.flight": 1, "partitioner": partitioner})
    for value, timestamp in zip(values, timestamps or repeat(0), strict=False):  # 0 stands for now
        producer.produce(topic, value, key(value), partition(), timestamp=timestamp)
    assert producer.flush(30) == 0
