"""OTLP's JSON as structs that have the members of its Protobuf messages, so that one reader serves both."""

from typing import Any, ClassVar

import msgspec


class Message(msgspec.Struct, rename="camel", gc=False):
    ONE_OF: ClassVar[tuple[str, ...]] = ()

    def WhichOneof(self, _: str) -> str | None:
        for name in self.ONE_OF:
            if getattr(self, name) is not None:
                return name
        return None


class AnyValue(Message):
    ONE_OF = ("string_value", "int_value", "bool_value", "double_value")
    string_value: str | None = None
    int_value: int | None = None
    bool_value: bool | None = None
    double_value: float | None = None


class KeyValue(Message):
    key: str = ""
    value: AnyValue = msgspec.field(default_factory=AnyValue)


class Buckets(Message):
    offset: int = 0
    bucket_counts: list[float] = []


class Quantile(Message):
    quantile: float = 0.0
    value: float = 0.0


class Point(Message):
    """Of any kind of metric. 64-bit integers are quoted, which a lenient decoder reads as numbers."""

    ONE_OF = ("as_double", "as_int")
    attributes: list[KeyValue] = []
    start_time_unix_nano: float = 0.0
    time_unix_nano: float = 0.0
    flags: int = 0
    as_double: float | None = None
    as_int: float | None = None
    count: float = 0.0
    explicit_bounds: list[float] = []
    bucket_counts: list[float] = []
    scale: int = 0
    zero_count: float = 0.0
    positive: Buckets | None = None
    negative: Buckets | None = None
    quantile_values: list[Quantile] = []


class Data(Message):
    data_points: list[Point] = []
    aggregation_temporality: Any = 0  # a number or, from some encoders, its name


class Metric(Message):
    ONE_OF = ("gauge", "sum", "histogram", "exponential_histogram", "summary")
    name: str = ""
    gauge: Data | None = None
    sum: Data | None = None
    histogram: Data | None = None
    exponential_histogram: Data | None = None
    summary: Data | None = None


class ScopeMetrics(Message):
    metrics: list[Metric] = []


class Resource(Message):
    attributes: list[KeyValue] = []


class ResourceMetrics(Message):
    resource: Resource = msgspec.field(default_factory=Resource)
    scope_metrics: list[ScopeMetrics] = []


class MetricsData(Message):
    resource_metrics: list[ResourceMetrics]
