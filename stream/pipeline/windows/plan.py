"""Which aggregates a window has, and the series of numbers from which each is worked out."""

from collections.abc import Iterator

import numpy as np

from detectors.arrays import Flags, Floats
from stream.config.conditions import Match, forms
from stream.config.formulas import Aggregate, Formula, Ratio
from stream.config.settings import Settings
from stream.formats.known import METRIC_FORMATS
from stream.formats.table import Table
from stream.pipeline.fields.names import among
from stream.pipeline.roles import HTTP_STATUS, LATENCY, PLACEHOLDER, Role
from stream.pipeline.schema import Schema
from stream.pipeline.windows.panes import COUNT, LEAST, MOST, SQUARES, SUM

OFFSET, PROMISE, RESUMES = range(3)  # series that every window has, ahead of the plan's own
BUILT_IN = 3
FEW = 1 / 4  # of a key's usual events; an average of fewer is too noisy to hold against the usual ones


class Plan:
    """As the schema grows, formulas and series are only ever appended."""

    def __init__(self, schema: Schema, settings: Settings, columns: list[int]) -> None:
        """`columns` are the formulas that have a column in the model. Those that are newly watched are appended."""
        self.formulas: tuple[Formula, ...] = settings.formulas or tuple(_summary(schema))
        self.aggregates = [formula for formula in self.formulas if isinstance(formula, Aggregate)]
        watched = [_is_watched(formula, schema, settings) for formula in self.formulas]
        columns += [i for i, wanted in enumerate(watched) if wanted and i not in columns]
        self.scored = [self.formulas[i] for i in columns]
        self.unwatched = [j for j, i in enumerate(columns) if not watched[i]]
        self.functions = [formula.function if isinstance(formula, Aggregate) else "ratio" for formula in self.scored]
        self.percentiles = [aggregate for aggregate in self.aggregates if aggregate.percent]
        self.distinct = [aggregate for aggregate in self.aggregates if aggregate.function == "distinct"]
        sources: dict[Aggregate, int] = {}
        self.series_of = {
            aggregate.name: sources.setdefault(source, BUILT_IN + len(sources)) if source else OFFSET
            for aggregate in self.aggregates
            for source in [_source(aggregate)]
        }
        self.sources, self.keeps = list(sources), bool(settings.keep)

    def series(self, table: Table) -> Floats:
        """As (series, event), NaN where an event does not count. The built-in ones are left to be filled."""
        series = np.empty((BUILT_IN + len(self.sources), len(table)))
        for row, source in zip(series[BUILT_IN:], self.sources, strict=True):
            if source.function == "share":
                row[:] = table.matches(source.matching)
            elif source.field:
                row[:] = np.where(table.has(source.field), 1, np.nan) if source.function else table.number(source.field)
            else:
                row[:] = 1
            if source.where:
                row[~table.matches(source.where)] = np.nan
        return series

    def values(self, moments: Floats, sketched: dict[str, Floats]) -> Floats:
        """Of the scored formulas, as (window, formula). NaN where one has no value, as for a ratio to nothing."""
        found = dict(sketched)
        for aggregate in self.percentiles:
            own = moments[:, self.series_of[aggregate.name]]
            found[aggregate.name] = found[aggregate.name].clip(own[:, LEAST], own[:, MOST])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            for aggregate in self.aggregates:
                if aggregate.name not in found:
                    found[aggregate.name] = _value(aggregate.function, moments[:, self.series_of[aggregate.name]])
            columns = [found[f.above] / found[f.below] if isinstance(f, Ratio) else found[f.name] for f in self.scored]
        values = np.stack(columns, axis=1) if columns else np.zeros((len(moments), 0))
        values[~(abs(values) < 1e150)] = values[:, self.unwatched] = np.nan
        return values

    def supports(self, moments: Floats) -> Floats:
        """The events behind each mean and share, as (window, formula). NaN for the other formulas."""
        supports = np.full((len(moments), len(self.scored)), np.nan)
        for j, function in enumerate(self.functions):
            if function in ("mean", "share"):
                supports[:, j] = moments[:, self.series_of[self.scored[j].name], COUNT]
        return supports

    def explained_by_shortfall(self, values: Floats, usual: Floats, share_of_events: Floats) -> Flags:
        """The values of windows cut short by an outage that may differ from `usual` for that reason alone."""
        functions = np.array(self.functions)
        explained: Flags = np.select(
            [np.isin(functions, ("count", "sum", "distinct", "max")), functions == "min"],
            [~(values > usual), ~(values < usual)],
            (share_of_events < FEW)[:, None],
        )
        return explained


def _summary(schema: Schema) -> Iterator[Aggregate]:
    if schema.format not in METRIC_FORMATS:  # an agent's interval decides how many readings a series has
        yield Aggregate("count", "count")
    for name in schema.columns:
        found = schema.retired.get(name) or schema.fields[name]
        if found.role is Role.NUMBER:
            functions = ("mean", "max", "p95") if found.why == LATENCY else ("mean", "max")
            yield from (Aggregate(f"{name}.{function}", function, name) for function in functions)
            continue
        present = (Match(name, frozenset(), negated=True),) if found.why == PLACEHOLDER else ()
        for value in found.common:
            yield Aggregate(f"{name}.share({value})", "share", None, present, (Match(name, forms(value)),))
        if found.common != ["true"] and found.why not in (HTTP_STATUS, PLACEHOLDER):
            yield Aggregate(f"{name}.distinct", "distinct", name)


def _is_watched(formula: Formula, schema: Schema, settings: Settings) -> bool:
    summarised = formula.fields if isinstance(formula, Aggregate) and not settings.formulas else []
    set_aside = any(name in schema.retired or among(name, settings.ignore) for name in summarised)
    return not set_aside and formula.name not in settings.ignore


def _source(aggregate: Aggregate) -> Aggregate | None:
    """The series that it needs, which others may share; None if a built-in one will do."""
    if aggregate.function == "distinct" or not aggregate.fields:
        return None
    function = aggregate.function if aggregate.function in ("count", "share") else ""
    return Aggregate("", function, aggregate.field, aggregate.where, aggregate.matching)


def _value(function: str, moments: Floats) -> Floats:
    count = moments[:, COUNT]
    match function:
        case "count" | "sum":
            return moments[:, COUNT if function == "count" else SUM]
        case "min" | "max":
            return np.where(count, moments[:, LEAST if function == "min" else MOST], np.nan)
        case "std":
            return np.where(count > 1, np.sqrt(moments[:, SQUARES] / (count - 1)), np.nan)
        case _:
            return moments[:, SUM] / count
