import gzip
import os
import subprocess
import sys
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream.errors import Failure
from stream.formats.files import read_events
from stream.formats.files.reader import BATCH_BYTES, BATCH_RECORDS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"\xef\xbb\xbf\r\n", "it is empty"),
        (b"PK\x03\x04\x14\x00", "Save the sheet as CSV"),
        (gzip.compress(b"a,b\n1,2\n")[:-6], "gzip data is damaged"),
    ],
)
def test_refusals_name_the_file_and_the_cause(records, content, cause):
    with pytest.raises(Failure, match=f"Cannot read .*events: .*{cause}"):
        records(content)


@pytest.mark.parametrize(("name", "cause"), [("absent.csv", "No such file"), ("", "it is a directory")])
def test_paths_that_are_not_files(tmp_path, name, cause):
    with pytest.raises(Failure, match=cause):
        next(read_events(str(tmp_path / name)))


def test_an_endless_line_is_refused(records, monkeypatch):
    monkeypatch.setattr("stream.formats.files.source.MAX_RECORD_BYTES", 1 << 20)
    with pytest.raises(Failure, match="longer than 1 MB"):
        records('{"a": 1}\n' + "x" * (3 << 20))


def test_a_slow_pipe_yields_lines_as_they_come(monkeypatch):
    read_end, write_end = os.pipe()
    with open(read_end) as stdin, open(write_end, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        batches = read_events("-", progress=pytest.fail)
        pipe.write(b'{"n": 1}\n{"n"')
        assert next(batches) == [b'{"n": 1}']
        pipe.write(b": 2}\n")
        assert next(batches) == [b'{"n": 2}']
        pipe.close()
        assert list(batches) == []


@pytest.mark.parametrize("name", ["a", "a" * 1000], ids=["short", "long"])
def test_batches_are_bounded(tmp_path, name):
    path = tmp_path / "events.csv"
    path.write_text(f"{name},b\n" + "1,2\n" * 20_000)
    batches = list(read_events(str(path)))
    assert sum(map(len, batches)) == 20_000
    assert all(len(batch) <= BATCH_RECORDS and sum(map(len, batch)) <= BATCH_BYTES for batch in batches)


@pytest.mark.parametrize(("start", "row", "end"), [("a,b\n", "1,{}\n", ""), ("[", '{{"b":"{}"}},', "{}]")])
def test_memory_does_not_grow_with_the_file(tmp_path, chunk_bytes, monkeypatch, start, row, end):
    def peak(rows):
        path.write_text(start + row.format("x" * 200) * rows + end)
        tracemalloc.start()
        sum(map(len, read_events(str(path))))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    path = tmp_path / "events"
    chunk_bytes(1 << 15)
    monkeypatch.setattr("stream.formats.files.reader.CHUNK_BYTES", 1 << 15)
    peak(10)  # pays for the imports
    assert peak(10_000) < 1.2 * peak(1000)


def test_imports_stay_light(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a": 1}\n')
    (tmp_path / "a.csv").write_text('a,b\n1,"x\ny"\n,true\n2\n')
    table = pa.table({"t": pa.array([1, None], pa.timestamp("ns", "UTC")), "s": [{"a": ['"']}, None], "f": [1.5, None]})
    pq.write_table(table, tmp_path / "a.parquet")
    script = f"""
import sys
from stream.formats.files import read_events
list(read_events(r"{tmp_path}/a.jsonl"))
assert "pyarrow" not in sys.modules
list(read_events(r"{tmp_path}/a.csv"))
list(read_events(r"{tmp_path}/a.parquet"))
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
