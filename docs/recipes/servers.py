"""Prints six hours of reports from 20 hosts as JSON Lines, with three planted faults."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

START, INTERVAL, REPORTS, HOSTS = 1_767_571_200, 30, 720, 20
PLANTED = {"web-3": "memory", "web-7": "disk.wait_ms", "web-12": "seconds_silent"}


def events(seed: int = 1) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    sizes = rng.uniform(0.5, 1.5, HOSTS)
    for report in range(REPORTS):
        for number, size in enumerate(sizes):
            host, noise = f"web-{number}", rng.normal(1, 0.03, 3)
            if host == "web-12" and 620 <= report < 680:
                continue
            leaking, slow = host == "web-3" and 450 <= report < 480, host == "web-7" and 540 <= report < 560
            yield {
                "timestamp": START + report * INTERVAL,
                "host": host,
                "cpu": round(35 * size * noise[0], 1),
                "memory": round(30 * size * noise[1] * (2 if leaking else 1), 1),
                "disk": {"wait_ms": round(4 * noise[2] * (8 if slow else 1), 2)},
                "uptime_s": 86_400 * number + report * INTERVAL,
            }


if __name__ == "__main__":
    for event in events():
        print(json.dumps(event))
