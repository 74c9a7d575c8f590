"""The last report of each histogram."""

from stream.pipeline.decoding.histograms import Histograms, Report
from stream.state.members import Members, Plain, pick
from stream.state.section import Section


def to_state(histograms: Histograms) -> Plain:
    members = "time", "bounds", "totals", "next_time", "arrived"
    return {"reports": {series: pick(report, *members) for series, report in histograms.reports.items()}}


def from_state(state: Members) -> Histograms:
    return Histograms({series: _report(part) for series, part in state.keyed_parts("reports")})


def _report(state: Members) -> Report:
    return Report(
        time=state.get("time", float),
        bounds=state.get("bounds", list[float]),
        totals=state.get("totals", list[float]),
        next_time=state.get("next_time", float),
        arrived=state.get("arrived", dict[float, float]),
    )


HISTOGRAMS = Section("histograms", 1, to_state, from_state, {0: lambda _: {"reports": {}}})
