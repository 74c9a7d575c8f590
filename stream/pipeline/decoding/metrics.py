"""Reads the metric formats into long tables: one row for each reading, with its series."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from stream.config.settings import MESSAGE_KEY, Settings
from stream.formats import times
from stream.formats.known import METRIC_FORMATS
from stream.formats.metrics import routed
from stream.formats.metrics.readings import CACHED_SERIES, Histogram, Reading, read_within_limits
from stream.formats.records import Records, Reject
from stream.formats.series import KEY_END, series_id, split_series
from stream.formats.table import Table, finite
from stream.pipeline.decoding.assembly import message_keys
from stream.pipeline.decoding.histograms import SUFFIXES, Histograms
from stream.pipeline.decoding.series_rules import OWN_VALUE, SeriesRules, is_watched, name_labels, rules_of
from stream.pipeline.fields.given import BY_SETTINGS
from stream.pipeline.fields.names import same_name
from stream.pipeline.roles import Role
from stream.pipeline.schema import Field, Schema

VALUE, TIME = "value", "timestamp"  # the one column, and what the schema calls the readings' time
TABLE_ROWS = 32_768  # after which a table ends with its record

Row = tuple[int, int, str, float, float, SeriesRules]  # place, index, series, value, time


@dataclass
class _Part:
    rows: list[Row] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    tombstones: int = 0
    skipped: int = 0


class MetricReader:
    """The schema lists the metrics and tags, for people and for checks of the settings. It decides nothing."""

    def __init__(self, schema: Schema, settings: Settings, histograms: Histograms) -> None:
        self.schema, self.settings, self.histograms, self.format = schema, settings, histograms, schema.format or ""
        self.read = METRIC_FORMATS[self.format].read
        self.rules = lru_cache(CACHED_SERIES)(self._rules)
        self.summaries = lru_cache(CACHED_SERIES)(self._summaries)
        if not schema.columns:
            schema.fields |= {VALUE: Field((VALUE,), Role.NUMBER), TIME: Field((TIME,), Role.TIME)}
            schema.columns, schema.times, schema.sampled = [VALUE], [TIME], True

    def tables(self, records: Records) -> Iterator[Table]:
        part = _Part()
        for place, (offset, record) in enumerate(zip(records.offsets.tolist(), records.values, strict=True)):
            readings: list[Reading] = []
            indexes, fault, original = None, records.faults.get(offset), None
            if record is None:
                part.tombstones += 1
            elif routed_part := routed.unpack(record):
                readings, indexes = routed_part.readings, routed_part.indexes
                fault, original = routed_part.fault, routed_part.original
            elif not fault:
                readings, fault = read_within_limits(self.read, record)
            if fault:
                part.rejects.append(records.reject(place, fault, original))
            self._add(part, place, readings, indexes or routed.indexes_of(readings))
            if len(part.rows) >= TABLE_ROWS:
                yield self._table(part, records)
                part = _Part()
        yield self._table(part, records)

    def _add(self, part: _Part, place: int, readings: list[Reading], indexes: list[int]) -> None:
        for index, (series, value, time) in zip(indexes, readings, strict=True):
            rules = self.rules(series)
            if isinstance(value, Histogram):
                histogram, summary = series, self.histograms.whole(series, value, times.from_epoch(time))
            elif rules.histogram and rules.bound is not None:
                histogram = rules.histogram
                summary = self.histograms.bucket(histogram, rules.bound, value, times.from_epoch(time))
            else:
                # A histogram's sum and count would repeat what its buckets say.
                if rules.watched and rules.histogram not in self.histograms.reports:
                    part.rows.append((place, index, series, value, time, rules))
                else:
                    part.skipped += 1
                continue
            for i, (number, (name, own)) in enumerate(zip(summary, self.summaries(histogram), strict=False)):
                if own.watched and not math.isnan(number):
                    part.rows.append((place, index + i, name, number, time, own))

    def _table(self, part: _Part, records: Records) -> Table:
        columns = list(zip(*part.rows, strict=True)) or [()] * 6
        places, indexes = np.array(columns[0], np.int64), np.array(columns[1], np.int64)
        series, rules = list(columns[2]), columns[5]
        numbers = finite(np.array(columns[3], np.float64))
        seconds = times.in_range(times.from_epochs(np.array(columns[4], np.float64)))
        if np.isnan(seconds).any() and records.stamped:  # line protocol leaves it to the receiver
            seconds = np.where(np.isnan(seconds), records.timestamps()[places], seconds)
        keys = [each.key for each in rules]
        if self.settings.key == MESSAGE_KEY:
            keys = message_keys(records, places)
            series = list(map(KEY_END.join, zip(keys, series, strict=True)))
        present = (
            [None if math.isnan(number) else number for number in numbers.tolist()] if self.settings.inputs else []
        )
        cells = {
            wanted: [
                own if each.inputs[i] is OWN_VALUE else each.inputs[i] for each, own in zip(rules, present, strict=True)
            ]
            for i, wanted in enumerate(self.settings.inputs)
        }
        table = Table(places, records.offsets[places], seconds, keys, numbers[:, None], {VALUE: 0}, cells, indexes)
        table.series = None if self.settings.aggregates else series  # named aggregates are of a key
        table.producers = np.array([each.producer for each in rules], np.int64)
        table.rejects, table.tombstones, table.skipped = part.rejects, part.tombstones, part.skipped
        return table

    def _summaries(self, histogram: str) -> list[tuple[str, SeriesRules]]:
        """The series that it gives, which share its key."""
        (metric, tags), key = split_series(histogram), self.rules(histogram).key
        names = [series_id(f"{metric}.{suffix}", tags) for suffix in SUFFIXES]
        return [(name, self.rules(name)._replace(key=key)) for name in names]

    def _rules(self, series: str) -> SeriesRules:
        (metric, tags), settings, schema = split_series(series), self.settings, self.schema
        asked = (*settings.key_fields, *settings.inputs)
        for tag in (*tags, *(name for name in name_labels(metric, self.format) if name in asked)):
            if tag not in schema.fields and not schema.full:
                is_key = any(same_name(tag, part) for part in settings.key_fields)
                schema.fields[tag] = Field((tag,), Role.KEY if is_key else Role.TAG)
        rules = rules_of(series, self.format, settings)
        if rules.bound is None and not schema.full and schema.fields.get(metric, Field(())).role is Role.UNDECIDED:
            role, why = (Role.NUMBER, "") if is_watched(metric, settings) else (Role.IGNORED, BY_SETTINGS)
            schema.fields[metric] = Field((metric,), role, why)
        return rules
