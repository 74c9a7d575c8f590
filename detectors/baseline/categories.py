"""Turns a category into a number: how much rarer it is than the commonest one."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import Floats, Ints, kernel, widened

MEMORY = 1 << 20  # counts are halved when the commonest reaches this


@dataclass
class Rarity:
    counts: Floats = field(default_factory=lambda: np.zeros(1))  # by code
    commonest: int = 0

    def forget(self, codes: Ints) -> None:
        self.counts[codes[codes < len(self.counts)]] = 0

    def observe(self, codes: Floats, frozen: bool) -> tuple[Floats, Ints]:
        """Each row's rarity, in whole halvings, and the commonest code before it. NaN is a missing value."""
        needed = int(np.fmax.reduce(codes, initial=0)) + 1
        if needed > len(self.counts):
            self.counts = widened(self.counts, 2 * needed)
        rarity, usual = np.empty(len(codes)), np.empty(len(codes), np.int64)
        self.commonest = _observe(
            np.ascontiguousarray(codes), self.counts, self.commonest, float(not frozen), rarity, usual
        )
        return rarity, usual


@kernel
def _observe(codes: Floats, counts: Floats, commonest: int, weight: float, rarity: Floats, usual: Ints) -> int:
    for row in range(len(codes)):
        usual[row], rarity[row] = commonest, np.nan
        if codes[row] == codes[row]:
            code = int(codes[row])
            counts[code] += weight
            if counts[code] > counts[commonest]:
                commonest = code
            # Whole halvings, and only beyond chance, so that values of about equal frequency look exactly alike.
            count = max(counts[code], 1.0)
            ratio = counts[commonest] / (count + 2 * np.sqrt(count))
            rarity[row] = np.floor(np.log2(ratio)) if ratio >= 2 else 0.0
            if counts[commonest] >= MEMORY:
                for other in range(len(counts)):
                    counts[other] /= 2
    return commonest
