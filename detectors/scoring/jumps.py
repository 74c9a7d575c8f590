"""Several fields of a row that step at once, as they do in most real incidents of a machine."""

import numpy as np

from detectors.arrays import Array, Singles, kernel
from detectors.calibration.tails import decades
from detectors.tuning import Tuning


def surprises(readings: Array, tuning: Tuning) -> Singles:
    """(row, field). The size is the geometric mean of the second and third largest leap, each at least 1.

    It becomes a surprise under a normal tail, less the Bonferroni correction. The fields that leap most all get it.
    """
    found = np.zeros(readings.shape, np.float32)
    _coincide(readings, tuning.packed, found)
    return found


@kernel
def _coincide(readings: Array, tunings: Array, found: Singles) -> None:
    for row in range(len(readings)):
        first = second = third = np.float32(1)
        judged = 0
        for j in range(readings.shape[1]):
            leap, judged = readings[row, j].leap, judged + (readings[row, j].leap > 0)
            first, leap = max(first, leap), min(first, leap)
            second, third = max(second, leap), max(third, min(second, leap))
        if second > 1:
            surprise = decades(np.sqrt(second) * np.sqrt(third), tunings[0].least_index, tunings[0])
            for j in range(readings.shape[1]):
                if readings[row, j].leap >= third and readings[row, j].leap > 1:
                    found[row, j] = surprise - np.log10(judged)
