"""From a batch of records, in any format, to tables."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from stream.config.settings import Settings
from stream.formats import values
from stream.formats.frame import Frame
from stream.formats.known import AUTO, DEBEZIUM, JSON, METRIC_FORMATS, recognise
from stream.formats.records import Records
from stream.formats.table import Table
from stream.pipeline.decoding.changes import unwrap
from stream.pipeline.decoding.documents import DocumentReader
from stream.pipeline.decoding.frames import FrameReader
from stream.pipeline.decoding.histograms import Histograms
from stream.pipeline.decoding.metrics import MetricReader
from stream.pipeline.fields import review
from stream.pipeline.fields.names import without_envelope
from stream.pipeline.schema import SAMPLE, Schema


class Decoder:
    """What a record becomes depends only on the records before it, and not on how they were batched."""

    def __init__(self, schema: Schema, settings: Settings, histograms: Histograms | None = None) -> None:
        self.schema, self.given, self.histograms = schema, settings, histograms or Histograms()
        # Models of events and of metrics have other columns, so only one metric format can replace another.
        replaces = settings.format != AUTO and (
            not schema.format or {schema.format, settings.format} <= {*METRIC_FORMATS}
        )
        self._use(settings.format if replaces else schema.format)

    def decode(self, records: Records) -> Iterator[Table]:
        """The schema stays as it was for a table until the next one is asked for."""
        records = replace(records, keys=records.keys and cache(records.keys))
        if not self.schema.format:
            count, form = self._recognise(records)
            if form in (None, JSON):
                self._use(form)
            else:
                yield from self._events(records[:count])
                self._use(JSON if self.schema.columns else form)
                records = records[count:]
        if self.schema.format in METRIC_FORMATS:
            yield from self._metrics.tables(records)
        else:
            yield from self._events(unwrap(records, self.settings) if self.schema.format == DEBEZIUM else records)

    def _recognise(self, records: Records) -> tuple[int, str | None]:
        """The format, and the records before the one that shows it. Plain JSON takes a sample of objects to show."""
        for place, record in enumerate(records.values):
            form = recognise(record)
            self.schema.objects += form == JSON
            if form and (form != JSON or self.schema.objects >= SAMPLE):
                return place, form
        return len(records.values), None

    def _use(self, form: str | None) -> None:
        schema = self.schema
        if not schema.format and form not in (None, JSON):
            vars(schema).update(vars(Schema()))  # what came before was no sample of these events
        schema.format, self.settings = form, without_envelope(self.given, form)
        if form in METRIC_FORMATS:
            self._metrics = MetricReader(schema, self.settings, self.histograms)
        else:
            self._documents = DocumentReader(schema, self.settings)

    def _events(self, records: Records) -> Iterator[Table]:
        schema, start = self.schema, 0
        reader = FrameReader(schema, self.settings) if isinstance(records.values, Frame) else self._documents
        while start < len(records.values):
            due = review.next_review(schema.records)
            stop = min(len(records.values), start + due - schema.records)
            first = schema.records - start  # the position in the stream of the batch's first record
            for table in reader.tables(records, start, stop, first):
                schema.tag_finder.add(table, review.tag_candidates(schema, self.settings))
                yield table
            for place in range(max(start, due - SAMPLE - first), stop):
                with suppress(values.Unreadable):
                    review.sample(schema, values.parse(records.values[place]), first + place)
            schema.records, start = first + stop, stop
            if schema.records == due:
                roles = [found.role for found in schema.fields.values()]
                review.review(schema, self.settings)
                if roles != [found.role for found in schema.fields.values()]:
                    reader.lay_out()
            if reader is not self._documents:
                self._documents.stale = True
