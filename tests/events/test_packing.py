from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from stream.formats.packing import to_array


@pytest.mark.parametrize("count", [0, 15, 16, 70_000])
def test_floats_keep_every_bit(rng, count):
    numbers = rng.normal(size=count) * 10.0 ** rng.integers(-300, 99, count)
    assert to_array(numbers.tolist()).tolist() == numbers.tolist()


def test_what_is_no_finite_number_is_missing_and_the_huge_is_capped():
    np.testing.assert_array_equal(to_array([None, np.inf, -np.inf, np.nan, -1e300]), [np.nan] * 4 + [-1e100])


def test_times_become_epoch_seconds():
    zone = timezone(timedelta(hours=-7, minutes=-30))
    moments = [
        datetime(year, 3, 4, 5, 6, 7, microsecond, tzinfo)
        for year in (2, 1969, 1970, 2024, 2200, 2600, 9990)
        for microsecond in (0, 123_456)
        for tzinfo in (UTC, zone)
    ]
    assert to_array(moments).tolist() == pytest.approx([moment.timestamp() for moment in moments], rel=1e-15)
