"""Prints 30 days of payments by 300 customers as JSON Lines, with two stolen cards."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

START, PAYMENTS, CUSTOMERS = 1_767_571_200, 18_000, 300
MERCHANT_CODES = (5411, 5541, 5812, 5912)
THEFTS = {14_000: "0042", 16_500: "0117"}  # by the first of three payments
PLANTED = dict.fromkeys(THEFTS.values(), "amount")


def events(seed: int = 1) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    habits = rng.uniform(15, 90, CUSTOMERS)
    for number, second in enumerate(np.sort(rng.integers(30 * 86_400, size=PAYMENTS)).tolist()):
        stolen = next((customer for first, customer in THEFTS.items() if first <= number < first + 3), None)
        customer = stolen or f"{rng.integers(CUSTOMERS):04}"
        yield {
            "timestamp": START + second,
            "payment_id": f"P{number:07}",
            "customer": customer,
            "merchant_code": int(rng.choice(MERCHANT_CODES)),
            "amount": round(habits[int(customer)] * rng.lognormal(0, 0.2) * (25 if stolen else 1), 2),
        }


if __name__ == "__main__":
    for event in events():
        print(json.dumps(event))
