"""What each partition of the internal topic gets of one record."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from confluent_kafka import murmur2
from msgspec.structs import replace

from stream.formats.metrics import routed
from stream.formats.values import LARGEST_RECORD
from stream.kafka.publisher import Write
from stream.kafka.repartition import envelope
from stream.kafka.repartition.inspector import Inspected


def shares(record: Inspected, topic: str, partitions: int, largest: int) -> list[Write]:
    """The record itself or, if its keys go several ways, its readings in parts of at most `largest` bytes each."""
    rows = defaultdict(list)
    for row, key in enumerate(record.keys or [record.key]):
        rows[_partition(key, partitions)].append(row)
    if len(rows) == 1 or not (whole := record.readings):
        return [envelope.wrap(record.message, topic, next(iter(rows)))]
    writes: list[Write] = []
    for partition, own in rows.items():
        part = routed.Part(whole.format, [whole.readings[i] for i in own], [whole.indexes[i] for i in own])
        writes += _fitted(part, envelope.wrap(record.message, topic, partition), min(largest, LARGEST_RECORD))
    if whole.fault:
        dead = replace(whole, readings=[], indexes=[], original=whole.original[: largest // 2])
        writes.append(writes[-1]._replace(value=routed.pack(dead)))
    return writes


def _fitted(part: routed.Part, copy: Write, largest: int) -> Iterator[Write]:
    write, middle = copy._replace(value=routed.pack(part)), len(part.readings) // 2
    if envelope.size(write) <= largest or not middle:
        yield write
        return
    for half in (slice(middle), slice(middle, None)):
        yield from _fitted(replace(part, readings=part.readings[half], indexes=part.indexes[half]), copy, largest)


@lru_cache(maxsize=1 << 16)
def _partition(key: str, partitions: int) -> int:
    return murmur2(key.encode(errors="replace"), partitions)
