import gzip
import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream.errors import Failure

MOMENT = datetime(2027, 1, 2, 10, 15, 0, 250000)


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (2**64 - 1, pa.uint64(), 2**64 - 1),
        (True, pa.bool_(), True),
        (0.1, pa.float32(), 0.1),
        (1e300, pa.float64(), 1e300),
        (float("nan"), pa.float64(), None),
        (float("-inf"), pa.float64(), None),
        (None, pa.null(), None),
        (Decimal("-12.50"), pa.decimal128(9, 2), -12.5),
        (Decimal(0), pa.decimal128(38, 18), 0),
        ('a "b"\né', pa.string(), 'a "b"\né'),
        ("web", pa.dictionary(pa.int32(), pa.string()), "web"),
        (b"web\xff", pa.binary(), "web\\xff"),
        (UUID(int=1).bytes, pa.uuid(), str(UUID(int=1))),
        (MOMENT, pa.timestamp("ms"), "2027-01-02T10:15:00.250"),
        (MOMENT.replace(tzinfo=UTC), pa.timestamp("ns", "Asia/Tokyo"), "2027-01-02T10:15:00.250000000Z"),
        (date(2027, 1, 2), pa.date32(), "2027-01-02"),
        (timedelta(seconds=1.5), pa.duration("ms"), 1.5),
        ([1.5, float("nan"), None], pa.list_(pa.float64()), [1.5, None, None]),
        ([1, 2], pa.list_(pa.int8(), 2), [1, 2]),
        ([("a", 1), ("b", None)], pa.map_(pa.string(), pa.int8()), {"a": 1, "b": None}),
        ({"disk": {"wait": 2}}, pa.struct({"disk": pa.struct({"wait": pa.int8()})}), {"disk": {"wait": 2}}),
    ],
)
def test_types(events, value, kind, expected):
    table = pa.table({"v": pa.array([value, None, value], kind)})
    assert events(parquet(table)) == [{"v": expected}, {"v": None}, {"v": expected}]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_rows_stay_in_order_across_row_groups(events, pack):
    rows, done = [{"n": n, "tags": [n]} for n in range(20_000)], []
    assert events(pack(parquet(pa.Table.from_pylist(rows), row_group_size=9000)), progress=done.append) == rows
    assert done == sorted(done)
    assert done[0] < done[-1] == 1


def test_a_file_cut_short_is_refused(events):
    with pytest.raises(Failure, match="Parquet data is damaged"):
        events(parquet(pa.table({"v": [1]}))[:-20])
