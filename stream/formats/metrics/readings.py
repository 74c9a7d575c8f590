"""What a record of a metric format holds, and the limits on it."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import msgspec

from stream.formats.records import Document, Fault
from stream.formats.values import LARGEST_RECORD, Unreadable

MOST_READINGS = 100_000  # in a record
LONGEST_SERIES = 8192  # characters of a name with its tags
MOST_SERIES_TEXT = 32 << 20  # characters of all the series of a record, which share their tags on the wire
CACHED_SERIES = 1 << 16
HISTOGRAM_ROWS = 4  # indexes that a histogram takes up in its record


class Histogram(msgspec.Struct, frozen=True, array_like=True):
    bounds: list[float]  # the buckets' upper bounds, rising; the last is infinite
    totals: list[float]  # observations up to each bound
    cumulative: bool  # they count from the producer's start, not from its last report
    seconds: float = 0.0  # that they cover, if known


Reading = tuple[str, float | Histogram, float]  # the series, its value, and its time in any epoch unit or NaN
Reader = Callable[[Document], Iterable[Reading]]


def read_within_limits(read: Reader, record: Document) -> tuple[list[Reading], Fault | None]:
    """A record that is bad in part gives both readings and a fault. One that is past a limit gives no readings."""
    if isinstance(record, bytes) and len(record) > LARGEST_RECORD:
        return [], Fault.TOO_LARGE
    readings, text, fault = list[Reading](), 0, None
    try:
        for reading in islice(read(record), MOST_READINGS + 1):
            text += len(reading[0])
            if text > MOST_SERIES_TEXT:
                return [], Fault.TOO_MANY_READINGS
            if len(reading[0]) > LONGEST_SERIES:
                fault = Fault.TOO_MANY_TAGS
            else:
                readings.append(reading)
    except Unreadable as error:
        fault = error.reason
    except ValueError:
        fault = Fault.NOT_AS_FORMAT
    return ([], Fault.TOO_MANY_READINGS) if len(readings) > MOST_READINGS else (readings, fault)


def shape_reader(shape: Any) -> Callable[[Document], Any]:
    """Reads JSON, or a decoded Avro or Protobuf record, as this msgspec type."""
    decode = msgspec.json.Decoder(shape, strict=False).decode

    def read(record: Document) -> Any:
        try:
            return decode(record) if isinstance(record, bytes) else msgspec.convert(record, shape, strict=False)
        except RecursionError:
            raise Unreadable(Fault.TOO_DEEP) from None
        except (msgspec.DecodeError, ValueError):
            raise Unreadable(Fault.NOT_AS_FORMAT) from None

    return read
