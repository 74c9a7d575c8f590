"""A series, which is a metric's name with all its tags, as one string that can be interned and stored."""

from collections.abc import Mapping
from functools import lru_cache

from stream.formats.records import Category
from stream.formats.values import KEY_JOINT, encodable

KEY_END, TAG_START, TAG_VALUE = "\x1c", "\x1d", "\x1e"
SEPARATORS = str.maketrans(dict.fromkeys(KEY_END + TAG_START + TAG_VALUE + KEY_JOINT, "\ufffd"))

Tags = Mapping[str, str]


def series_id(name: str, tags: Tags) -> str:
    """Tags are sorted, and an empty one is the same as none, as in Prometheus."""
    joined = name.translate(SEPARATORS) + "".join(
        f"{TAG_START}{tag.translate(SEPARATORS)}{TAG_VALUE}{value.translate(SEPARATORS)}"
        for tag, value in sorted(tags.items())
        if value
    )
    return encodable(joined)


@lru_cache(maxsize=1 << 12)
def split_series(series: str) -> tuple[str, Tags]:
    """The name and the tags. The id may begin with a key and KEY_END, where its tags do not hold the key."""
    name, *pairs = series.rpartition(KEY_END)[2].split(TAG_START)
    return name, {tag: value for pair in pairs for tag, _, value in [pair.partition(TAG_VALUE)]}


def with_tags(name: str, tags: Tags) -> str:
    """As people read it: `disk.used{path=/var}`."""
    return f"{name}{{{','.join(map('='.join, tags.items()))}}}" if tags else name


def shown(key: Category) -> str | None:
    """A key as people read it. Without --key, the key of a metric is its series."""
    text = str(key or "")
    return (with_tags(*split_series(text)) if TAG_START in text else text.replace(KEY_JOINT, "/")) or None
