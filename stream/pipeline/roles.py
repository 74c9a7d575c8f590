"""What a field is for, inferred from its name and first values."""

import math
import re
from collections import Counter
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from http import HTTPStatus
from ipaddress import ip_address
from itertools import pairwise

from stream.formats.records import Category
from stream.formats.times import is_date
from stream.formats.values import is_blank, to_number
from stream.pipeline.fields.names import words

Value = str | float | bool  # sampled; a list or an opaque object is sampled as OPAQUE
OPAQUE = "\0"

# The likeliest first.
TIME_NAMES = ("timestamp", "eventtime", "time", "ts", "datetime", "eventtimestamp", "createdat", "date", "epoch")
ID_WORDS = {"id", "uuid", "guid", "seq", "sequence", "seqno", "no", "nr", "iban", "pan"}
COUNTING_WORDS = {"offset", "index", "idx", "number", "num", "lsn"}  # if it only ever rises
TIME_WORDS = {"at", "ts", "time", "timestamp", "date", "datetime", "epoch"}
STATUS_WORDS = {"status", "statuscode", "response"}
LATENCY_WORDS = {"latency", "duration", "elapsed", "took", "rtt", "ms", "millis"}
VERSION_WORDS = {"version", "ver", "revision"}
BUILD_WORDS = {"build", "release", "commit", "sha", "image"}  # if it is text
ADDRESS_WORDS = {"ip", "addr", "address", "pod"}  # likewise
STATUSES = {*map(int, HTTPStatus), 444, 499}  # with nginx's own
VERSION = re.compile(r"(v\d+\.\d+|\d+\.\d+\.\d+)([-+.][\w.+-]+)?")
POD = re.compile(r"[a-z][a-z\d-]*-[bcdf-hj-np-tv-xz\d]{8,10}-[bcdf-hj-np-tv-xz\d]{5}")
A_TIME, A_SEQUENCE, HTTP_STATUS, LATENCY = "a time", "a sequence number", "an HTTP status", "a latency"
BINARY, BASE64 = "binary", re.compile(r"(?:[\w+/]{4})*(?:[\w+/]{2}==|[\w+/]{3}=)?")
PLACEHOLDER, PLACEHOLDERS = "so far a placeholder", {"none", "nil", "na", "undefined", "unknown"}
TOKEN = re.compile(r"(?=.*\d)[\w\-+/=:.]{12,}")


class Role(StrEnum):
    UNDECIDED = "undecided"
    NUMBER = "number"
    CATEGORY = "category"
    TIME = "time"
    KEY = "key"
    TAG = "tag"  # tells a key's series apart
    INPUT = "input"  # to a condition or an aggregate
    IGNORED = "ignored"


def last_word(name: str) -> str:
    return (words(name) or [""])[-1]


def time_rank(name: str) -> int | None:
    """How usual this name is for the event's time, from 0; None if it is not."""
    spelled = re.sub(r"(ms|us|ns|millis|utc)$", "", "".join(words(name.rpartition(".")[2])))
    return TIME_NAMES.index(spelled) + len(TIME_NAMES) * name.count(".") if spelled in TIME_NAMES else None


def infer(name: str, sample: list[Value], *, wanted: bool, ruled: bool = False) -> tuple[Role, str]:
    """The role, and its reason or kind. A field that is `wanted` by name is not ignored.

    One that is `ruled` by a --rule is a quantity, if it holds numbers.
    """
    if not ruled and _is_http_status(name, sample):
        return Role.CATEGORY, HTTP_STATUS
    if not wanted and (reason := _reason_to_ignore(name, sample)):
        return Role.IGNORED, reason
    if not _are_numbers(sample):
        return Role.CATEGORY, PLACEHOLDER * all(str(value).lower() in PLACEHOLDERS for value in sample)
    is_latency = not LATENCY_WORDS.isdisjoint(words(name)) or (last_word(name) == "time" and len(words(name)) > 1)
    return Role.NUMBER, LATENCY * is_latency


def commonest(sample: list[Value], kind: str) -> list[str]:
    """The values whose share a window has: the few that make up a good part of a category's sample.

    A boolean's is `true` and an HTTP status's are the errors, however rare.
    """
    if kind == HTTP_STATUS:
        return ["4xx", "5xx"]
    if all(isinstance(value, bool) for value in sample):
        return ["true"]
    counts = Counter(str(value).lower() if isinstance(value, bool) else str(value) for value in sample)
    return [value for value, count in counts.most_common(3) if 8 * count >= len(sample)]


@lru_cache(maxsize=1024)
def status_class(status: Category) -> Category:
    number = to_number(status)
    return f"{int(number // 100)}xx" if 100 <= number < 600 else None if is_blank(status) else status


@lru_cache(maxsize=1024)
def unless_number(cell: Category) -> Category:
    """A number where there were placeholders is no rare category. A review will make the field a number."""
    return cell if math.isnan(to_number(cell)) else None


def _are_numbers(sample: list[Value]) -> bool:
    numbers = sum(not math.isnan(to_number(value)) and not re.match(r"0\d", str(value)) for value in sample)
    return 2 * numbers >= len(sample)


def _is_http_status(name: str, sample: list[Value]) -> bool:
    *before, last = words(name) or [""]
    named = last in STATUS_WORDS or (last == "code" and (not before or before[-1] in {*STATUS_WORDS, "http", "resp"}))
    return named and 4 * sum(to_number(value) in STATUSES for value in sample) >= 3 * len(sample)


def _reason_to_ignore(name: str, sample: list[Value]) -> str | None:
    last = last_word(name)
    if 2 * sample.count(OPAQUE) > len(sample):
        return "a list, or nested too deeply"
    if last in ID_WORDS:
        return "an identifier"
    if last in VERSION_WORDS:
        return "a version"
    if _are_numbers(sample):
        numbers = [to_number(value) for value in sample]
        steps = [b - a for a, b in pairwise(numbers)]
        if all(step == 1 for step in steps) or (last in COUNTING_WORDS and min(steps) > 0):
            return A_SEQUENCE
        return A_TIME if (last in TIME_WORDS or time_rank(name) is not None) and min(numbers) > 1e9 else None
    texts = [value for value in sample if isinstance(value, str)]
    varied = 4 * len(set(texts)) > 3 * len(sample)
    if 2 * sum(map(is_date, texts)) > len(sample):
        return A_TIME
    if varied and all(map(BASE64.fullmatch, texts)) and any(text.endswith("=") for text in texts):
        return BINARY
    if last in ADDRESS_WORDS or 2 * sum(map(_is_address, texts)) > len(sample):
        return "an address"
    if last in BUILD_WORDS or 2 * sum(bool(VERSION.fullmatch(text)) for text in texts) > len(sample):
        return "a version"
    if varied and sum(text.count(" ") for text in texts) >= 3 * len(texts):
        return "free text"
    return "an identifier" if varied and all(map(TOKEN.fullmatch, texts)) else None


def _is_address(text: str) -> bool:
    """An IP address with or without a port, or the name of a Kubernetes pod."""
    for host in (text, text.rpartition(":")[0].strip("[]")):
        with suppress(ValueError):
            return bool(ip_address(host))
    return bool(POD.fullmatch(text))
