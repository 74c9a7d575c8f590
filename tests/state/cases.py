"""Streams that are cut in two by a snapshot. Each leaves a different kind of state, and needs it afterwards."""

import json
from dataclasses import dataclass, field

import numpy as np

START = 1_709_510_400  # a Monday, at midnight UTC


@dataclass
class Case:
    settings: dict
    before: list
    after: list
    reference: list = field(default_factory=list)


def _case(settings, events, cut, reference=()):
    """`events` are (second, fields), and the snapshot comes before the second `cut`."""
    records = [(at, json.dumps({"timestamp": START + at, **fields}).encode()) for at, fields in events]
    before, after = [record for at, record in records if at < cut], [record for at, record in records if at >= cut]
    return Case(settings, before, after, list(reference))


def _noise(rng, mean, spread):
    return round(rng.normal(mean, spread), 1)


def no_key(rng):
    events = [
        (60 * i, {"cpu": _noise(rng, 90 if i == 1230 else 40, 2), "ms": _noise(rng, 200, 9), "mem": i % 7})
        for i in range(1300)
    ]
    return _case({"trees": 100, "ignore": ("mem",)}, events, 60 * 1200)


def categories(rng):
    def event(i):
        zone = "mars" if i == 1530 else str(rng.choice(["north", "south"], p=[0.8, 0.2]))
        return {"host": f"h{i % 3}", "zone": zone, "cpu": _noise(rng, 400 if i == 1530 else 40, 2)}

    return _case({"key": "host"}, [(20 * i, event(i)) for i in range(1600)], 20 * 1500)


def counter(rng):
    steps = rng.poisson([100, 1000], (700, 2))
    steps[630, 0] *= 20
    totals = steps.cumsum(axis=0).tolist()
    events = [(60 * i, {"host": f"h{h}", "sent_total": totals[i][h]}) for i in range(700) for h in range(2)]
    return _case({"key": "host"}, events, 60 * 600)


def seasonal(rng):
    """Three weeks of a daily cycle. Then h0 has its daytime load at 3 in the morning."""

    def load(i, host):
        hour = 15 if (i, host) == (22 * 48 + 6, 0) else i % 48 / 2
        return _noise(rng, (1 + host) * (100 - 60 * np.cos(2 * np.pi * (hour - 3) / 24)), 2)

    events = [(1800 * i, {"host": f"h{h}", "load": load(i, h)}) for i in range(23 * 48) for h in range(2)]
    return _case({"key": "host"}, events, 21 * 86_400)


def sliding_windows(rng):
    """The snapshot falls within a pane."""
    events = [
        (10 * i, {"shop": f"s{i % 2}", "user": f"u{rng.integers(30)}", "amount": _noise(rng, 50, 5), "ref": i})
        for i in range(2000)
    ]
    events[1900][1]["amount"] = 5000.0
    aggregates = ("users = distinct(user)", "spent = sum(amount)", "most = max(amount)")
    settings = {"key": "shop", "window": 300.0, "step": 60.0, "aggregates": aggregates, "keep": ("ref",)}
    return _case(settings, events, 18_030)


def silence_and_storm(rng):
    """At the snapshot h0 is silent and 24 hosts are failing. All then recover."""
    events = [
        (60 * i, {"host": f"h{h}", "cpu": _noise(rng, 400 if h >= 6 and 115 <= i < 121 else 40, 2)})
        for i in range(170)
        for h in range(30)
        if h or not 95 <= i < 125
    ]
    return _case({"key": "host"}, events, 60 * 120)


def reference(rng):
    """Slow wear, which a model that went on learning would follow."""
    good = _case({}, [(60 * i, {"heat": _noise(rng, 50, 1)}) for i in range(800)], np.inf).before
    events = [(60 * i, {"heat": _noise(rng, 50 + max(i - 300, 0) / 40, 1)}) for i in range(1200)]
    return _case({}, events, 60 * 200, good)


CASES = (no_key, categories, counter, seasonal, sliding_windows, silence_and_storm, reference)
