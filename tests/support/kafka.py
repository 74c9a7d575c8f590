"""A plain client's view of a topic."""

from contextlib import closing

from confluent_kafka import Consumer, Producer, TopicPartition


def read_all(brokers, topic):
    """The committed messages of a one-partition topic."""
    config = {
        "bootstrap.servers": brokers,
        "group.id": "test",
        "enable.partition.eof": True,
        "enable.auto.commit": False,
    }
    with closing(Consumer(config)) as consumer:
        consumer.assign([TopicPartition(topic, 0, 0)])
        messages = []
        while not (message := consumer.poll(30)).error():
            messages.append(message)
        return messages


def produce(brokers, topic, values):
    producer = Producer({"bootstrap.servers": brokers})
    for value in values:
        producer.produce(topic, value)
    assert producer.flush(30) == 0
