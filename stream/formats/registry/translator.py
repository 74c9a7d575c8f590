"""Decodes records that are framed with the id of their schema."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from stream.errors import BadSetting, Failure
from stream.formats import values
from stream.formats.records import Document, Fault, Records
from stream.formats.values import LARGEST_RECORD, Unreadable

if TYPE_CHECKING:
    from stream.formats.registry.client import Registry

FRAME_BYTES = {0: 5, 1: 17}  # by the first byte: then comes a schema's id, or its GUID
FRAME_HEADER = "__{}_schema_id"  # where newer serializers may put the frame instead
MOST_SCHEMAS = 10_000
RETRY_SECONDS = 60.0  # after which the registry is asked again for a schema on which it failed
MODULES = {"AVRO": "avro", "PROTOBUF": "protobuf"}

log = logging.getLogger(__name__)


class RegistryOutage(Failure):
    """The registry does not answer for now. No record was lost: translate the same ones again later."""


class SchemaWithheld(Exception):
    """The registry answers, but keeps failing on one schema."""


class _Reader(NamedTuple):
    read: Callable[[bytes], Any]
    expires: float = math.inf


class Translator:
    """Asks the registry once for each schema, even one that it lacks. What has no frame passes as it is."""

    def __init__(self, settings: dict[str, str], *, keys: bool = False, topic: str | None = None) -> None:
        """`settings` are those of confluent-kafka's registry client. With none, records pass untouched.

        With `keys`, message keys are decoded too. The `topic` lets the registry find a schema in another context.
        """
        try:
            self.registry: Registry | None = _module("client").Registry(settings, topic) if settings else None
        except ImportError as error:
            raise BadSetting(_needs(error, "registry")) from None
        self.keys = keys
        self.readers: dict[bytes, _Reader] = {}  # by frame

    def __call__(self, records: Records) -> Records:
        """A record that cannot be read keeps its bytes, and gets a fault. Raises `RegistryOutage`."""
        if not self.registry:
            return records
        headers, now = records.headers() if records.headers else [], time.monotonic()
        self.readers = {frame: reader for frame, reader in self.readers.items() if reader.expires > now}
        documents, faults = list(records.values), {}
        for i, framed in _framed(documents, headers, "value"):
            try:
                documents[i] = _document(self._decode(framed))
            except Unreadable as error:
                faults[int(records.offsets[i])] = error.reason
        translated = replace(records, values=documents, decoded=True, faults=faults, originals=records.values)
        if self.keys and records.keys:
            keys = list(records.keys())
            for i, framed in _framed(keys, headers, "key"):
                keys[i] = self._key(framed) or keys[i]
            translated.keys = lambda: keys
        return translated

    def _key(self, framed: bytes) -> bytes | None:
        """The values of its fields, as for a key of several. None if it only looked framed, as a binary number may."""
        try:
            key = self._decode(framed)
            key = values.load_json(key) if isinstance(key, bytes) else key
            parts = [value for _, value in values.parse(key).values()] if isinstance(key, dict) else [key]
        except Unreadable:
            return None
        return values.KEY_JOINT.join(map(values.to_key, parts)).encode(errors="replace")

    def _decode(self, framed: bytes) -> Any:
        size = FRAME_BYTES[framed[0]]
        if len(framed) < size:
            raise Unreadable(Fault.NOT_AS_SCHEMA)
        reader = self.readers.get(framed[:size]) or self._add_reader(framed[:size])
        try:
            return reader.read(framed[size:])
        except Unreadable:
            raise
        except Exception:  # what damaged bytes make a decoder raise is not documented, and varies
            raise Unreadable(Fault.NOT_AS_SCHEMA) from None

    def _add_reader(self, frame: bytes) -> _Reader:
        assert self.registry
        if len(self.readers) >= MOST_SCHEMAS:
            del self.readers[next(iter(self.readers))]
        try:
            source = self.registry.source(frame)
            reader = _Reader(_module(MODULES[source.kind]).reader(source) if source.kind in MODULES else bytes)
        except Unreadable as error:
            reader = _Reader(_refuser(error.reason))
        except SchemaWithheld as error:
            log.warning("%s Its records are dead letters until it does.", error)
            reader = _Reader(_refuser(Fault.UNKNOWN_SCHEMA), time.monotonic() + RETRY_SECONDS)
        except ImportError as error:
            log.error("%s", _needs(error, MODULES[source.kind]))
            reader = _Reader(_refuser(Fault.NEEDS_PACKAGE))
        self.readers[frame] = reader
        return reader


def _framed(cells: list[Any], headers: list[Any], part: str) -> list[tuple[int, bytes]]:
    """Those that have a frame, with it in front, by place."""
    name, found = FRAME_HEADER.format(part), []
    frames = {i: frame for i, pairs in enumerate(headers) if pairs and (frame := dict(pairs).get(name))}
    for i, cell in enumerate(cells):
        framed = frames[i] + cell if i in frames and cell is not None else cell
        if framed and framed[0] in FRAME_BYTES and len(framed) <= LARGEST_RECORD:
            found.append((i, framed))
    return found


def _document(decoded: Any) -> Document:
    """JSON Schema's records stay bytes. A schema of one number or string gives an event with the field `value`."""
    return decoded if decoded is None or isinstance(decoded, dict | bytes) else {"value": decoded}


def _refuser(reason: Fault) -> Callable[[bytes], Any]:
    def refuse(_: bytes) -> bytes:
        raise Unreadable(reason)

    return refuse


def _module(name: str) -> Any:
    return import_module(f"stream.formats.registry.{name}")


def _needs(error: ImportError, extra: str) -> str:
    return f'These records need the package {error.name}. In a checkout of isowatch, run: pip install ".[{extra}]"'
