"""A small fleet with two plain faults, whose names would be markup if they were not escaped."""

import numpy as np

from tests.support.streams import events

KEY, FIELD = "<img src=x onerror=alert(1)>", "</script><b>cpu</b>"
HOSTS = (KEY, "db", "web")


def two_faults(rng):
    """The disk of `db` fails at offset 2401 and recovers. From offset 3570 to the end, FIELD of KEY is at 500."""
    cpu, disk, label = rng.uniform(45, 55, (1200, 3)), rng.uniform(4, 6, (1200, 3)), np.zeros((1200, 3), int)
    disk[800:810, 1], label[800:810, 1] = 90, 1
    cpu[1190:, 0], label[1190:, 0] = 500, 1
    return events(step=20, host=HOSTS * 1200, disk=disk.ravel(), label=label.ravel(), **{FIELD: cpu.ravel()})
