import csv
import gzip
import io
import json
import random

import pytest

from stream.errors import Failure
from stream.formats.files.columns import text_column, to_records
from stream.formats.files.csv_cells import MISSING, ColumnFormat, encode_cell, encode_column

HEADER = "time,city,amount\n"
ROWS = '2027-01-02 10:00,Zürich,1234.5\n2027-01-02 10:01,"Paris, TX",-0.25\n2027-01-02 10:02,Oslo,3648\n'
CLEAN = HEADER + ROWS
EVENTS = [
    {"time": "2027-01-02 10:00", "city": "Zürich", "amount": 1234.5},
    {"time": "2027-01-02 10:01", "city": "Paris, TX", "amount": -0.25},
    {"time": "2027-01-02 10:02", "city": "Oslo", "amount": 3648},
]


def respelled(delimiter, *amounts):
    rows = [[event["time"], event["city"], amount] for event, amount in zip(EVENTS, amounts, strict=True)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([list(EVENTS[0]), *rows])
    return text.getvalue()


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "blank rows": CLEAN.replace("\n", '\n\n,,\n  \n"", "",""\n'),
    "title": "Sales, January\n\n" + CLEAN,
    "padded title": "Sales,,\nExported,2027-01-05,\n,,\n" + CLEAN,
    "comments": "# From: north, south, west\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "group headings": "Where,,Money\n" + CLEAN,
    "units": HEADER + "UTC,,EUR\n" + ROWS,
    "totals": CLEAN + "Total,,4882.25\n\n",
    "spaces": CLEAN.replace("Paris, ", "Paris~").replace(",", " , ").replace("~", ", "),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in the header": HEADER.replace("\n", ",\n") + ROWS,
    "trailing delimiters in the rows": HEADER + ROWS.replace("\n", ",\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": respelled("\t", "1234.5", "-0.25", "3648"),
    "bars": respelled("|", "1234.5", "-0.25", "3648"),
    "semicolons": respelled(";", "1234.5", "-0.25", "3648"),
    "decimal commas": respelled(";", "1234,5", "-0,25", "3648"),
    "quoted decimal commas": respelled(",", "1234,5", "-0,25", "3648"),
    "thousands points": respelled(";", "1.234,5", "-0,25", "3.648"),
    "thousands spaces": respelled(";", "1\xa0234,5 €", "0,25-", "3 648"),
    "accounting": respelled(",", "$1,234.50", "($0.25)", "3,648"),
}


@pytest.mark.parametrize("size", [1, 1 << 20])
@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(events, chunk_bytes, form, size):
    chunk_bytes(size)
    assert events(SAVED_AS[form]) == EVENTS


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[(n, n) for n in ["0", "-1.50", "18446744073709551615", "1e-05", "1.33E+01", "2.5e3"]],
        *[(t, f'"{t}"') for t in ["007", "12e45", "+4917012", "NA", "None", "INF", "2027-01-02", "10.100.200.100"]],
        *[(m, "null") for m in ["", " ", "NaN", "n/a", "#N/A", "null", "#DIV/0!", "-inf"]],
        ("TRUE", "true"),
        ("False", "false"),
        (".5", "0.5"),
        ("12.5%", "12.5"),
        ("\N{MINUS SIGN}3", "-3"),
        ('"1;2"', '"1;2"'),
        ('"a ""b""\r\nc\\"', r'"a \"b\"\nc\\"'),
        ('5" disk', r'"5\" disk"'),
    ],
)
def test_cells(records, cell, value):
    assert records(f"a,b\n1.5,1.5\n1,{cell}\n")[1].decode() == f'{{"a":1,"b":{value}}}'


def test_exact_columns_stay_strings(events):
    found = events(" Card ID ,v\n12,1\nnull,2\ntrue,3\n,4\n", exact=["cardid"])
    assert [event["Card ID"] for event in found] == ["12", "null", "true", None]


def test_unreadable_rows_keep_their_places(events):
    found = events('a,b\n1,x\n2\n3,"open\n4,y\n\n5,y,z\n6,"z"\n7,"open')
    assert found == [{"a": 1, "b": "x"}, 2, b'3,"open', {"a": 4, "b": "y"}, b"5,y,z", {"a": 6, "b": "z"}, b'7,"open']


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n", []),
        ("v\n1,5\n2,25\n", [{"v": 1.5}, {"v": 2.25}]),
        ("Title\n\nv\n1\n2\n", [{"v": 1}, {"v": 2}]),
        ("a,b\nx,y\nz,w\n", [{"a": "x", "b": "y"}, {"a": "z", "b": "w"}]),
        (",a\n0,5\n", [{"column_1": 0, "a": 5}]),
        ("0,1\n0.5,2\n", [{"0": 0.5, "1": 2}]),
        ("time,50,99\n10:00,1,2\n", [{"time": "10:00", "50": 1, "99": 2}]),
        ("a;b\n1,234;1\n", [{"a": 1.234, "b": 1}]),
        ("a\tb\n1.234\t1\n", [{"a": 1.234, "b": 1}]),
        ("a,b\nTotal,1\nx,2\n", [{"a": "Total", "b": 1}, {"a": "x", "b": 2}]),
    ],
)
def test_small_tables(events, text, expected):
    assert events(text) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ROWS, "no header row"),
        ("Title,,\n" + ROWS, "no header row"),
        ("1\n2\n", "no header row"),
        ("a,b,a \n1,2,3\n", "2 columns are named 'a'"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("a;b\n1.234;1\n", "1.234 may mean 1.234 or 1234"),
        ("a\tb\n1,234\t1\n", "1,234 may mean 1234 or 1.234"),
    ],
)
def test_refusals_name_the_cause(events, content, cause):
    with pytest.raises(Failure, match=cause):
        events(content)


def random_cell(rng):
    if rng.random() < 0.2:
        return rng.choice([*sorted(MISSING), "True", "fALSE", "NA"])
    return "".join(rng.choices(["0", "1", "25", "345", *'..,,-e+;"\\\n\t $%()é\xa0'], k=rng.randint(1, 5)))


@pytest.mark.parametrize("mark", [".", ","])
def test_columns_agree_with_the_rule_for_one_cell(mark):
    rng = random.Random(1)
    for size in [1] * 200 + [5000]:
        cells = [random_cell(rng) for _ in range(size)]
        encoded = encode_column(text_column([cell.encode() for cell in cells]), ColumnFormat("a", False, mark))
        assert to_records(encoded) == [encode_cell(cell.strip(), mark) for cell in cells]
        json.loads(b"[" + b",".join(to_records(encoded)) + b"]")


@pytest.mark.parametrize("seed", range(8))
def test_any_rows_come_back_in_place_whatever_the_chunk_size(records, chunk_bytes, seed):
    rng = random.Random(seed)
    text, expected = io.StringIO(), []
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=rng.choice(",;\t"), quoting=quoting)
    writer.writerow(["n", "x"])
    for n in range(300):
        cell = "0.5" if n < 100 else random_cell(rng)
        if n and rng.random() < 0.1:
            text.write(line := rng.choice([f"ragged {n}", "Total|"]))
            text.write(rng.choice(["\n", "\r\n\r\n"]))
            expected.append(line.encode())
        writer.writerow([n, cell])
        expected.append(b'{"n":%d,"x":%s}' % (n, encode_cell(cell.strip(), ".")))
    for size in (rng.randint(20, 200), 1 << 20):
        chunk_bytes(size)
        assert records(text.getvalue()) == expected


@pytest.mark.parametrize("seed", range(20))
def test_noise_reads_the_same_whatever_the_chunk_size(records, chunk_bytes, seed):
    noise = random.Random(seed).choices(["1", "a", ",", ",", '"', " ", "\n", "\n", "\r\n", "Total", "\0"], k=400)
    text = "a,b\n" + "1.5,2\n" * 100 + "".join(noise)
    whole = records(text)
    chunk_bytes(7)
    assert records(text) == whole
