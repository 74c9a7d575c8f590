"""A simulated fleet of web servers with planted faults, for the demo."""

from dataclasses import dataclass

import msgspec
import numpy as np

from stream.formats.times import iso

HOSTS = 12
INTERVAL = 30  # seconds between a host's reports
HISTORY = 400  # ordinary reports of each host, before the first fault
FAULT_EVERY, FAULT_LASTS = 80, 20  # reports


@dataclass(frozen=True)
class Fault:
    story: str
    field: str
    factor: float


FAULTS = (
    Fault("a memory leak", "memory", 1.9),
    Fault("a slow disk", "disk_wait", 6),
    Fault("traffic drains away", "requests", 0.1),
    Fault("a runaway process", "cpu", 2.1),
)


class Fleet:
    """Hosts differ in size, so what is ordinary for one is a fault for another."""

    def __init__(self, now: float, interval: float = INTERVAL) -> None:
        self.rng, self.interval = np.random.default_rng(0), interval
        self.start = now // interval * interval - HISTORY * interval
        self.sizes = self.rng.uniform(0.6, 1.4, HOSTS)
        self.reports = 0

    def history(self) -> list[bytes]:
        return [event for _ in range(HISTORY) for event in self.step()[0]]

    def step(self) -> tuple[list[bytes], str | None]:
        """One event from each host, and the story of the fault that begins with them, if any."""
        noise = self.rng.normal(1, 0.04, (5, HOSTS))
        load = self.sizes * noise[0]
        fields = {
            "requests": 400 * load,
            "cpu": 32 * load * noise[1],
            "memory": 34 * self.sizes * noise[2],
            "disk_wait": 4 * noise[3] ** 3,
            "latency_ms": 80 * noise[4] ** 2,
        }
        number, age = divmod(self.reports - HISTORY, FAULT_EVERY)
        fault, host = FAULTS[number % len(FAULTS)], (2 + 5 * number) % HOSTS
        faulty = number >= 0 and age < FAULT_LASTS
        if faulty:
            fields[fault.field][host] *= fault.factor
        time = iso(self.start + self.reports * self.interval)
        self.reports += 1
        events = [
            {"timestamp": time, "host": f"web-{i + 1}"} | {name: round(float(v[i]), 1) for name, v in fields.items()}
            for i in range(HOSTS)
        ]
        return list(
            map(msgspec.json.encode, events)
        ), f"{fault.story} on web-{host + 1}" if faulty and not age else None
