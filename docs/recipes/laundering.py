"""Prints 60 days of a broker's events as JSON Lines, with three launderers among its high-risk clients."""

import json
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np

START, DAY, DAYS, CLIENTS = 1_767_571_200, 86_400, 60, 40
HIGH_RISK = 30  # the first so many clients
SCHEMES = {(3, 54): "wash", (11, 56): "mirror", (17, 57): "fan-in", (35, 55): "wash"}  # by client and day
PLANTED = {"c03/ACME": "buy_to_sell", "c11/ACME": "transferred_out", "c17/cash": "senders"}  # c35 is not watched

Event = dict[str, Any]


def events(seed: int = 1) -> Iterator[Event]:
    rng = np.random.default_rng(seed)
    for day in range(DAYS):
        today = []
        for client in range(CLIENTS):
            scheme = SCHEMES.get((client, day))
            who = {"client": f"c{client:02}", "risk": "high" if client < HIGH_RISK else "low"}
            for event in (*_trades(rng, "ACME", scheme), *_trades(rng, "BOLT", None), *_deposits(rng, client, scheme)):
                today.append(event | who | {"timestamp": START + day * DAY + event["timestamp"]})
        yield from sorted(today, key=itemgetter("timestamp"))


def _trades(rng: np.random.Generator, security: str, scheme: str | None) -> Iterator[Event]:
    """Ordinary clients build up a holding: they sell about a quarter of what they buy, and move little out."""
    bought = rng.uniform(5000, 50_000)
    sold = bought if scheme == "wash" else bought / rng.normal(4, 0.2)
    sides = [("buy", bought, rng.integers(6, 12)), ("sell", sold, rng.integers(2, 5))]
    trades = [(side, total * share) for side, total, count in sides for share in rng.dirichlet(np.ones(count))]
    moved = len(trades) if scheme == "mirror" else rng.integers(1, 3)
    for number, (side, amount) in enumerate(trades):
        trade = {"timestamp": _moment(rng), "security": security, "type": side, "amount": round(amount, 2)}
        yield trade
        if number < moved:
            yield trade | {"timestamp": trade["timestamp"] + 60, "type": "transfer_out"}


def _deposits(rng: np.random.Generator, client: int, scheme: str | None) -> Iterator[Event]:
    for sender in range(40 if scheme == "fan-in" else rng.integers(1, 4)):
        deposit = {"timestamp": _moment(rng), "security": "cash", "type": "deposit"}
        yield deposit | {"amount": round(rng.uniform(100, 900), 2), "sender": f"account-{client}-{sender}"}


def _moment(rng: np.random.Generator) -> int:
    return int(rng.integers(DAY - 60))


if __name__ == "__main__":
    for event in events():
        print(json.dumps(event))
