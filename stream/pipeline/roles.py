"""What a field is for, judged from its name and first values."""

import math
import re
from collections import Counter
from enum import StrEnum
from itertools import pairwise

from stream.formats.times import is_date
from stream.formats.values import to_number

Value = str | float | bool  # sampled; a list or an opaque object is sampled as OPAQUE
OPAQUE = "\0"

# The likeliest first.
TIME_NAMES = ("timestamp", "eventtime", "time", "ts", "datetime", "eventtimestamp", "createdat", "date", "epoch")
ID_WORDS = {"id", "uuid", "guid", "seq", "sequence", "seqno", "no", "nr", "iban", "pan"}
COUNTING_WORDS = {"offset", "index", "idx", "number", "num", "lsn"}  # if it only ever rises
TIME_WORDS = {"at", "ts", "time", "timestamp", "date", "datetime", "epoch"}
TOKEN = re.compile(r"(?=.*\d)[\w\-+/=:.]{12,}")


class Role(StrEnum):
    UNDECIDED = "undecided"
    NUMBER = "number"
    CATEGORY = "category"
    TIME = "time"
    KEY = "key"
    INPUT = "input"  # to a condition or an aggregate
    IGNORED = "ignored"


def words(name: str) -> list[str]:
    """Of a name in any case style: `eventTime`, `event_time` and `Event Time` are alike."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def time_rank(name: str) -> int | None:
    """How usual this name is for the event's time, from 0; None if it is not."""
    spelled = re.sub(r"(ms|us|ns|millis|utc)$", "", "".join(words(name.rpartition(".")[2])))
    return TIME_NAMES.index(spelled) + len(TIME_NAMES) * name.count(".") if spelled in TIME_NAMES else None


def commonest(values: list[Value]) -> list[str]:
    """The few values that make up a good part of a category's sample. A boolean's is `true`, however rare."""
    if all(isinstance(value, bool) for value in values):
        return ["true"]
    counts = Counter(str(value).lower() if isinstance(value, bool) else str(value) for value in values)
    return [value for value, count in counts.most_common(3) if 8 * count >= len(values)]


def measured_as(values: list[Value]) -> Role:
    numbers = sum(not math.isnan(to_number(value)) and not re.match(r"0\d", str(value)) for value in values)
    return Role.NUMBER if 2 * numbers >= len(values) else Role.CATEGORY


def reason_to_ignore(name: str, values: list[Value]) -> str | None:
    last_word = (words(name) or [""])[-1]
    if 2 * values.count(OPAQUE) > len(values):
        return "a list, or nested too deeply"
    if last_word in ID_WORDS:
        return "an identifier"
    if measured_as(values) is Role.NUMBER:
        numbers = [to_number(value) for value in values]
        steps = [b - a for a, b in pairwise(numbers)]
        if all(step == 1 for step in steps) or (last_word in COUNTING_WORDS and min(steps) > 0):
            return "a sequence number"
        return "a time" if (last_word in TIME_WORDS or time_rank(name)) and min(numbers) > 1e9 else None
    texts = [value for value in values if isinstance(value, str)]
    varied = 4 * len(set(texts)) > 3 * len(values)
    if 2 * sum(map(is_date, texts)) > len(values):
        return "a time"
    if varied and sum(text.count(" ") for text in texts) >= 3 * len(texts):
        return "free text"
    return "an identifier" if varied and all(map(TOKEN.fullmatch, texts)) else None
