"""A file's columns give what the JSON that `send` makes of them gives."""

import csv
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream.formats.files import read_events, read_records
from stream.formats.frame import Frame
from stream.pipeline.result import BatchResult
from tests.support.streams import START, new_pipeline, replay

N = 3000


def untidy_rows(rng, spell_time):
    for i in range(N):
        load = rng.normal(40, 2) + 400 * (i in (2500, 2801))
        yield {
            "ts": spell_time(datetime.fromtimestamp(START + 20.25 * i, UTC)) if i % 97 else None,
            "host": ["007", "7", "h 1"][i % 3],
            "load": None if i % 50 == 7 else round(load, 3),
            "late": int(rng.poisson(30)) if i > 1000 else None,
            "zone": str(rng.choice(["a", "b", "5"])),
            "ok": bool(rng.random() < 0.9),
            "price": Decimal(f"{rng.normal(1500, 20):.2f}"),
            "id": 2**62 + i,
        }


def write_csv(path, rng, spell_time):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for i, row in enumerate(untidy_rows(rng, spell_time)):
            cells = (row | {"price": f"${row['price']:,}" if i % 2 else "n/a"}).values()
            writer.writerows([row] * (i == 0) + [["too", "few"] if i % 400 == 5 else cells])
            file.write('"open,\n' * (i == 1200))


def write_parquet(path, rng, spell_time):
    table = pa.Table.from_pylist(list(untidy_rows(rng, spell_time)))
    nested = pa.StructArray.from_arrays([table["load"].combine_chunks().cast(pa.float32())], ["wait"])
    pq.write_table(table.append_column("disk", nested), path, row_group_size=700)


@pytest.mark.parametrize("write", [write_csv, write_parquet])
@pytest.mark.parametrize(
    ("spell_time", "settings"),
    [
        (lambda moment: moment, {}),
        (lambda moment: moment.replace(tzinfo=None), {"timezone": "Europe/Berlin", "window": 120.0}),
        (datetime.timestamp, {"where": "zone != 5 and load > 0"}),
        (lambda moment: moment.strftime("%d %b %Y %H:%M:%S"), {}),
    ],
    ids=["zoned", "local", "epoch", "formatted"],
)
def test_columns_and_json_agree(rng, tmp_path, write, spell_time, settings):
    write(path := tmp_path / "events", rng, spell_time)
    settings, exact = settings | {"key": "host", "keep": ("id",)}, ["host", "id"]
    sent = replay([record for batch in read_events(str(path), exact=exact) for record in batch], **settings)
    pipeline, batches = new_pipeline(**settings), list(read_records(str(path), exact=exact))
    assert isinstance(batches[0].values, Frame)
    result = BatchResult.joined(pipeline.process(part) for records in batches for part in records.split(1777))
    assert sent.pages[-1].kept
    assert (result.alerts, result.rejects) == (sent.alerts, sent.rejects)
    assert len(result.rejects) == (9 if write is write_csv else 0)
    for member in ("scores", "times"):
        found, expected = ([getattr(scored, member) for scored in each.scored] for each in (result, sent.outcomes[0]))
        np.testing.assert_array_equal(np.concatenate(found), np.concatenate(expected))


def test_dicts_may_hold_what_python_programs_put_in_them(rng):
    rows = list(untidy_rows(rng, lambda moment: moment))
    exotic = [row | {"load": np.float64(row["load"] or np.nan), "ok": np.bool_(row["ok"])} for row in rows]
    plain = [row | {"ts": row["ts"] and row["ts"].isoformat(), "price": float(row["price"])} for row in rows]
    run = replay(exotic, key="host")
    assert 2500 in run.paged_at
    np.testing.assert_array_equal(run.scores, replay(plain, key="host").scores)
