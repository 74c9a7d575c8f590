import csv
import json
import pickle

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import isowatch
from tests.support import commands

ROWS, SPIKE = 3000, 2400
KINDS = {
    "pandas": lambda frame: frame,
    "reordered": lambda frame: frame[frame.columns[::-1]],
    "indexed": lambda frame: frame.set_index(["host", "timestamp"]),
    "times as the index": lambda frame: frame.set_index("timestamp").rename_axis(None),
    "filtered": lambda frame: frame.set_axis(frame.index.to_numpy() ** 2),
    "categorical": lambda frame: frame.astype({"host": "category", "cpu": "Float64"}),
    "mixed": lambda frame: frame.assign(cpu=["n/a" if np.isnan(cpu) else cpu for cpu in frame.cpu]),
    "polars": pl.from_pandas,
    "polars categories": lambda frame: pl.from_pandas(frame).cast({"host": pl.Categorical, "zone": pl.Categorical}),
    "arrow": pa.table,
    "dicts": lambda frame: frame.to_dict("records"),
    "numpy scalars": lambda frame: [{**row, "cpu": np.float64(row["cpu"])} for row in frame.to_dict("records")],
    "json": lambda frame: [msgspec.json.encode(row, enc_hook=str) for row in frame.to_dict("records")],
}


@pytest.fixture
def frame(rng):
    times = pd.date_range("2024-03-04", periods=ROWS, freq="20s", tz="UTC")
    frame = pd.DataFrame({"timestamp": times, "host": [f"h{i % 3}" for i in range(ROWS)]})
    frame["cpu"], frame["zone"] = rng.normal(40, 2, ROWS), rng.choice(["north", "south"], ROWS)
    frame.loc[SPIKE, "cpu"], frame.loc[500::97, "cpu"] = 400, np.nan
    return frame


def in_parts(frame, cuts, kind, **settings):
    watcher, results = isowatch.Watcher(topic="events.parquet", **settings), []
    for start, stop in zip([0, *cuts], [*cuts, ROWS], strict=True):
        results.append(watcher.process(kind(frame[start:stop])))
        watcher = isowatch.Watcher.restore(watcher.save())
    return results


def replayed(frame, folder, *flags):
    frame.to_parquet(folder / "events.parquet")
    done = commands.isowatch("replay", folder / "events.parquet", "--scores", folder / "scores.csv", *flags)
    return commands.json_lines(done.stdout), list(csv.DictReader((folder / "scores.csv").read_text().splitlines()))


def alerts_of(results):
    return json.loads(msgspec.json.encode([alert for result in results for alert in result.alerts]))


def test_any_split_of_any_kind_of_frame_gives_the_alerts_and_scores_of_replay(frame, rng, tmp_path):
    alerts, rows = replayed(frame, tmp_path, "--key", "host")
    assert SPIKE in [alert["source"]["offset"] for alert in alerts]
    for name, kind in KINDS.items():
        results = in_parts(frame, sorted([0, 1, 2, *rng.integers(ROWS, size=4)]), kind, key="host")
        assert alerts_of(results) == alerts, name
        scores = np.concatenate([result.scores for result in results])
        np.testing.assert_allclose(scores, [float(row["score"] or "nan") for row in rows], atol=1e-6, err_msg=name)
        anomalous = np.concatenate([result.anomalous for result in results])
        assert anomalous.tolist() == [row["anomalous"] == "1" for row in rows]


def test_windows_are_those_of_replay(frame, rng, tmp_path):
    alerts, rows = replayed(frame, tmp_path, "--key", "host", "--window", "3m", "--aggregate", "most = max(cpu)")
    settings = {"key": "host", "window": "3m", "aggregates": {"most": "max(cpu)"}}
    results = in_parts(frame, sorted(rng.integers(ROWS, size=5)), KINDS["pandas"], **settings)
    assert alerts_of(results) == alerts != []
    windows = [window for result in results for window in result.windows]
    assert [(w.key, w.count, w.anomalous) for w in windows] == [
        (row["key"], int(row["count"]), row["anomalous"] == "1") for row in rows
    ]
    assert next(window.values for window in windows if window.anomalous) == {"most": 400}


def test_scores_stay_with_their_rows_when_some_are_filtered_or_unreadable(frame):
    rows = frame.to_dict("records")
    rows[SPIKE - 1] = [1, 2]
    watcher = isowatch.Watcher(key="host", where="host = h0")
    watcher.process(rows[:2100])
    result = pickle.loads(pickle.dumps(watcher)).process(rows[2100:], explain=True)
    assert result.rejected == {SPIKE - 2101: "not_an_object"}
    assert np.isnan(result.scores[frame.host[2100:] != "h0"]).all()
    assert 2100 + np.nanargmax(result.scores) == result.flagged[0].source.offset == SPIKE


def test_a_record_of_several_readings_gets_their_highest_score(frame):
    lines = [
        f"load,host=a idle={40 + i % 5}i {at.value}\nload,host=b idle={cpu} {at.value}".encode()
        for i, (at, cpu) in enumerate(zip(frame.timestamp, frame.cpu.fillna(40), strict=True))
    ]
    result = isowatch.Watcher().process(lines)
    assert (len(result.scores), np.nanargmax(result.scores), result.anomalous[SPIKE]) == (ROWS, SPIKE, True)


def test_a_series_is_a_frame_of_one_column(frame):
    series = frame.set_index("timestamp").cpu
    np.testing.assert_array_equal(*(isowatch.Watcher().process(x).scores for x in (series, series.reset_index())))


def test_mistakes_are_named(frame):
    with pytest.raises(isowatch.BadSetting, match="Did you mean 'key'"):
        isowatch.Watcher(keys="host")
    with pytest.warns(UserWarning, match="'hots'"):
        isowatch.Watcher(key="hots").process(frame[:100])
    with pytest.raises(TypeError, match="list of dicts, not ndarray"):
        isowatch.Watcher().process(frame.to_numpy())
    with pytest.raises(isowatch.Failure, match="damaged"):
        isowatch.Watcher.restore(isowatch.Watcher().save()[:-1])
