"""What a user would write instead of isowatch. Usage: rivals.py NAME BROKERS TOPIC EVENTS"""

import json
import sys
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from confluent_kafka import Consumer

FIELDS = ("cpu", "memory", "disk_wait", "requests", "errors", "latency", "queue", "net_in", "net_out", "threads")
REFIT = 8192


def subscribed(brokers: str, topic: str) -> Consumer:
    settings = {"auto.offset.reset": "earliest", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": f"rival.{topic}", **settings})
    consumer.subscribe([topic])
    return consumer


def batches(consumer: Consumer, events: int) -> Iterator[list[Any]]:
    while events:
        messages = consumer.consume(min(REFIT, events), 1)
        events -= len(messages)
        yield messages


def river_loop(consumer: Consumer, events: int) -> int:
    from river import anomaly, preprocessing

    model: Any = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    flagged = 0
    while events:
        message: Any = consumer.poll(1)
        if message is not None:
            event = json.loads(message.value())
            features = {name: event[name] for name in FIELDS}
            flagged += model.score_one(features) > 0.99
            model.learn_one(features)
            events -= 1
    return flagged


def assembled(consumer: Consumer, events: int) -> int:
    from itertools import chain

    import numpy as np
    import orjson
    from coniferest.isoforest import IsolationForest

    forest, flagged, numbers = None, 0, itemgetter(*FIELDS)
    for messages in filter(None, batches(consumer, events)):
        cells = chain.from_iterable(numbers(orjson.loads(message.value())) for message in messages)
        rows = np.fromiter(cells, np.float64).reshape(-1, len(FIELDS))
        if forest:
            flagged += int((forest.score_samples(rows) < -0.6).sum())
        if len(rows) == REFIT:
            forest = IsolationForest(n_trees=100, n_subsamples=256, n_jobs=1, random_seed=0).fit(rows)
    return flagged


def floor(consumer: Consumer, events: int) -> int:
    import msgspec

    event = msgspec.defstruct("Event", [("timestamp", str), ("host", str), *((f, float) for f in FIELDS)], gc=False)
    decode = msgspec.json.Decoder(event).decode
    return sum(len([decode(message.value()) for message in messages]) for messages in batches(consumer, events))


if __name__ == "__main__":
    name, brokers, topic, events = sys.argv[1:]
    consumer = subscribed(brokers, topic)
    print(globals()[name](consumer, int(events)))
    consumer.close()
