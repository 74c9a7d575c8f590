"""JSON that is not one record per line: an array of records, or indented records one after another."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator

from stream.errors import Failure
from stream.formats.files.source import MAX_RECORD_BYTES

_NEXT_TOKEN = re.compile(r"[^\s,]")
_AFTER_VALUE = re.compile(r"(?<=\})|[\s,\]]")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)  # only finds where each record ends


def read_json_values(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yield each record's own text. A syntax error is fatal: with no line ends to go by, nothing marks the next one."""
    text, in_array, count = "", False, 0
    for more in codecs.iterdecode(chunks, "utf-8"):
        text += more
        records, position = [], 0
        while token := _NEXT_TOKEN.search(text, position):
            if token[0] == ("]" if in_array else "["):
                in_array, position = not in_array, token.end()
            elif end := _end_of_value(text, token.start()):
                records.append(text[token.start() : end].encode())
                position = end
            else:
                break
        yield records
        text, count = text[position:], count + len(records)
        if len(text) > MAX_RECORD_BYTES:
            break
    if in_array or text.strip():
        raise Failure(f"its JSON is broken or cut short at record {count + 1}. Mend it, or write one record per line")


def _end_of_value(text: str, start: int) -> int | None:
    try:
        end = _DECODER.raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return None
    return end if _AFTER_VALUE.match(text, end) else None  # a number may go on in the next chunk
