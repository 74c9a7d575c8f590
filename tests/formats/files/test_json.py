import gzip
import json

import pytest

from stream.errors import Failure

EVENTS = [{"id": 2**63 + 1, "city": "Zürich ]},"}, {"disk": {"wait": [1.5, None]}}]
LINES = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS)
SAVED_AS = {
    "lines": LINES,
    "windows": "\ufeff" + LINES.replace("\n", "\r\n"),
    "blank lines": "\n" + LINES.replace("\n", "\n  \n\n"),
    "gzip": gzip.compress(LINES.encode()),
    "array": json.dumps(EVENTS, ensure_ascii=False),
    "indented array": json.dumps(EVENTS, indent=2),
    "indented records": "\n".join(json.dumps(event, indent=2) for event in EVENTS),
}


@pytest.mark.parametrize("size", [1, 1 << 20])
@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(events, chunk_bytes, form, size):
    chunk_bytes(size)
    assert events(SAVED_AS[form]) == EVENTS


@pytest.mark.parametrize("first", [b"hello", b"a,b", b"[1]", b"[]", b"{", b"\xff\xfe"])
def test_lines_pass_through_unparsed(records, first):
    lines = [first, b'{"v": 1.50}', b'{"v": 1', b"null", b'{"v": "\xe9"}']
    assert records(b"\n".join(lines)) == lines


def test_array_items_keep_their_text_and_places(records, chunk_bytes):
    chunk_bytes(1)
    assert records('[{"v": NaN}, 12.50, [1], {"v": 1e999}]') == [b'{"v": NaN}', b"12.50", b"[1]", b'{"v": 1e999}']


@pytest.mark.parametrize("text", ['[{"v": 1}, {"v": ', '[{"v": 1}', '[{"v": 1}, oops, {"v": 2}]'])
def test_a_broken_array_is_refused(records, text):
    with pytest.raises(Failure, match="broken or cut short at record 2"):
        records(text)
