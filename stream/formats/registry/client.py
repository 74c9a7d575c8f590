"""Fetches a schema with all that it refers to, and tells a missing one from an outage."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from uuid import UUID

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from stream.errors import BadSetting, Failure
from stream.formats.records import Fault
from stream.formats.registry.translator import RegistryOutage
from stream.formats.values import Unreadable

# The caller retries, since it must go on polling Kafka meanwhile.
DEFAULTS = {"timeout": 5, "max.retries": 0}
NUMERIC = ("timeout", "max.retries", "retries.wait.ms", "retries.max.wait.ms", "cache.capacity")
NOT_FOUND = (40401, 40402, 40403)  # the registry's codes for a subject, a version and a schema
PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
FORMS = {"PROTOBUF": "serialized"}  # as a descriptor, which needs no compiler


@dataclass
class Source:
    kind: str
    text: str
    references: dict[str, str] = field(default_factory=dict)  # texts by name, each after those that it needs


class Registry:
    def __init__(self, settings: dict[str, str]) -> None:
        try:
            numbers = {name: int(settings[name]) for name in NUMERIC if name in settings}
            self.client: Any = SchemaRegistryClient(DEFAULTS | settings | numbers)
        except (ValueError, TypeError, OSError) as error:
            # A bad URL may hold a password, and the client's message repeats it.
            cause = str(error).replace(settings["url"], "(it must start with http:// or https://)")
            raise BadSetting(f"The Schema Registry client refuses its settings: {cause}") from None

    def source(self, frame: bytes) -> Source:
        schema = self._schema(frame, None)
        if form := FORMS.get(schema.schema_type):
            schema = self._schema(frame, form)
        source = Source(schema.schema_type or "AVRO", schema.schema_str)
        if source.kind != "JSON":
            self._add_references(schema, source, set())
        return source

    def _schema(self, frame: bytes, form: str | None) -> Any:
        self.client.clear_caches()  # they take no account of the form
        if frame[0]:
            return self._ask(self.client.get_schema_by_guid, str(UUID(bytes=frame[1:])), fmt=form)
        return self._ask(self.client.get_schema, int.from_bytes(frame[1:], signed=True), fmt=form)

    def _add_references(self, schema: Schema, source: Source, begun: set[str | None]) -> None:
        for reference in schema.references or ():
            if reference.name not in begun:
                begun.add(reference.name)
                form = FORMS.get(source.kind)
                found = self._ask(self.client.get_version, reference.subject, reference.version, True, form).schema
                self._add_references(found, source, begun)
                source.references[reference.name or ""] = found.schema_str

    def _ask(self, request: Any, *arguments: object, **options: object) -> Any:
        try:
            return request(*arguments, **options)
        except SchemaRegistryError as error:
            status = error.http_status_code
            if error.error_code in NOT_FOUND:
                raise Unreadable(Fault.UNKNOWN_SCHEMA) from None
            if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in PASSING:
                raise RegistryOutage(f"The Schema Registry answers with status {status}.") from None
            # A wrong address or password must stop the work, or it would make a dead letter of every record.
            raise Failure(
                f"The Schema Registry answers with status {status}. Check --schema-registry and its credentials."
            ) from None
        except Exception as error:  # which HTTP library raises these depends on the client's version
            raise RegistryOutage(f"The Schema Registry cannot be reached ({type(error).__name__}: {error}).") from None
