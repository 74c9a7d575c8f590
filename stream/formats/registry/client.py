"""Fetches a schema with all that it refers to, and tells a missing one from an outage."""

from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from uuid import UUID

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from stream.errors import BadSetting, Failure
from stream.formats.records import Fault
from stream.formats.registry.translator import RegistryOutage, SchemaWithheld
from stream.formats.values import Unreadable

# The caller retries, since it must go on polling Kafka meanwhile.
DEFAULTS = {"timeout": 5, "max.retries": 0}
NUMERIC = ("timeout", "max.retries", "retries.wait.ms", "retries.max.wait.ms", "cache.capacity")
NOT_FOUND = (40401, 40402, 40403)  # the registry's codes for a subject, a version and a schema
PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
MOST_FAILURES = 4
FORMS = {"PROTOBUF": "serialized"}  # as a descriptor, which needs no compiler


@dataclass
class Source:
    kind: str
    text: str
    references: dict[str, str] = field(default_factory=dict)  # texts by name, each after those that it needs


class _Refusal(Exception):
    """An error that may concern one schema, or all."""


class Registry:
    def __init__(self, settings: dict[str, str], topic: str | None = None) -> None:
        self.topic, self.has_answered = topic, False
        self.failures: dict[bytes, int] = {}  # in a row, on one frame
        try:
            numbers = {name: int(settings[name]) for name in NUMERIC if name in settings}
            self.client: Any = SchemaRegistryClient(DEFAULTS | settings | numbers)
        except (ValueError, TypeError, OSError) as error:
            # A bad URL may hold a password, and the client's message repeats it.
            cause = str(error).replace(settings["url"], "(it must start with http:// or https://)")
            raise BadSetting(f"The Schema Registry client refuses its settings: {cause}") from None

    def source(self, frame: bytes) -> Source:
        """Raises `SchemaWithheld` once the registry has kept failing on this one, while it answers otherwise."""
        try:
            source = self._source(frame)
        except _Refusal as refusal:
            self.failures = {frame: self.failures.get(frame, 0) + 1}
            if self.failures[frame] >= MOST_FAILURES and self._is_up():
                raise SchemaWithheld(f"The Schema Registry does not give the schema {frame[1:].hex()}.") from None
            raise RegistryOutage(str(refusal)) from None
        self.failures = {}
        return source

    def _source(self, frame: bytes) -> Source:
        schema = self._schema(frame, None)
        kind, form = schema.schema_type or "AVRO", FORMS.get(schema.schema_type)
        if form:
            try:
                schema = self._schema(frame, form)
            except _Refusal:  # Karapace and older Redpanda give only the text
                form = None
        source = Source(kind, schema.schema_str)
        if kind != "JSON":
            self._add_references(schema, source, form, set())
        return source

    def _schema(self, frame: bytes, form: str | None) -> Any:
        self.client.clear_caches()  # they take no account of the form
        if frame[0]:
            return self._ask(self.client.get_schema_by_guid, str(UUID(bytes=frame[1:])), fmt=form)
        number = int.from_bytes(frame[1:], signed=True)
        try:
            return self._ask(self.client.get_schema, number, fmt=form)
        except Unreadable:
            if not self.topic:
                raise
        # With a subject, the registry searches its other contexts too.
        return self._ask(self.client.get_schema, number, f"{self.topic}-value", fmt=form)

    def _is_up(self) -> bool:
        with suppress(Unreadable):
            try:
                self._ask(self.client.get_schema, 2**31 - 1)
            except (_Refusal, Failure):
                return False
        return True

    def _add_references(self, schema: Schema, source: Source, form: str | None, begun: set[str | None]) -> None:
        for reference in schema.references or ():
            if reference.name not in begun:
                begun.add(reference.name)
                found = self._ask(self.client.get_version, reference.subject, reference.version, True, form).schema
                self._add_references(found, source, form, begun)
                source.references[reference.name or ""] = found.schema_str

    def _ask(self, request: Any, *arguments: object, **options: object) -> Any:
        try:
            answer = request(*arguments, **options)
        except SchemaRegistryError as error:
            status = error.http_status_code
            if error.error_code in NOT_FOUND:
                self.has_answered = True
                raise Unreadable(Fault.UNKNOWN_SCHEMA) from None
            problem = f"The Schema Registry answers with status {status}."
            if status > HTTPStatus.INTERNAL_SERVER_ERROR or status in PASSING:
                raise RegistryOutage(problem) from None
            if self.has_answered or status == HTTPStatus.INTERNAL_SERVER_ERROR:
                raise _Refusal(problem) from None
            # A wrong address or password must stop the work, or it would wait for ever.
            raise Failure(f"{problem} Check --schema-registry and its credentials.") from None
        except Exception as error:  # which HTTP library raises these depends on the client's version
            raise RegistryOutage(f"The Schema Registry cannot be reached ({type(error).__name__}: {error}).") from None
        self.has_answered = True
        return answer
