"""Seeded traffic, partitioned by key, with many faults and some unreadable records."""

import json
from itertools import count

import numpy as np

from stream.kafka.cluster import Cluster
from tests.support.streams import START

HOSTS, WARM_UP = 240, 150
ROUND_SECONDS = 0.1  # of the wall clock, for a minute of event time
BURST, LULL_SECONDS = 80, 5.0  # rounds, and the pause after them, in which idle ticks close the last windows


def generate(brokers, topic, seed, lulls, stop):
    """Each round has one event of each host, in the last second of a minute."""
    rng, producer = np.random.default_rng(seed), Cluster(brokers).producer()
    sizes, away_until = rng.uniform(20, 60, HOSTS), np.zeros(HOSTS)
    for minute in count():
        cpu, memory = sizes * rng.normal(1, 0.03, (2, HOSTS))
        if minute > WARM_UP:
            cpu[rng.random(HOSTS) < 0.002] *= 30
            away_until[rng.random(HOSTS) < 0.0002] = minute + 40
        for host in np.flatnonzero(away_until <= minute).tolist():
            event = {
                "timestamp": START + 60 * minute + 59,
                "host": f"h{host}",
                "cpu": cpu[host],
                "memory": memory[host],
            }
            producer.produce(topic, json.dumps(event)[: None if rng.random() > 0.001 else 20], event["host"])
        producer.poll(0)
        if minute > 2 * WARM_UP and stop.wait(LULL_SECONDS if lulls and minute % BURST == BURST - 1 else ROUND_SECONDS):
            break
    assert producer.flush(120) == 0
