"""What ten times the events, keys or fields cost."""

from collections.abc import Iterator

from benchmarks.harness import table
from benchmarks.lab import Lab, Stream


def report(lab: Lab) -> None:
    header = "Ten times the", "From", "To", "Events", "CPU seconds before", "After", "Times the cost"
    table("Growth", header, steps(lab), "From bytes to alerts in one process, so that no start-up flatters a ratio.")


def steps(lab: Lab) -> Iterator[tuple[object, ...]]:
    many, few = lab.size(300_000), lab.size(50_000)
    for what, streams in {
        "events": [Stream(lab.size(events)) for events in (20_000, 200_000, 2_000_000)],
        "keys": [Stream(many, keys) for keys in (1000, 10_000, 100_000)],
        "fields": [Stream(few, fields=fields) for fields in (2, 20, 200)],
    }.items():
        costs = [min(lab.process(stream)[1] for _ in range(min(lab.rounds, 2))) for stream in streams]
        for small, large, before, after in zip(streams, streams[1:], costs, costs[1:], strict=False):
            yield what, getattr(small, what), getattr(large, what), large.events, before, after, after / before
