"""Turns framed records into JSON, so that every format takes the same way through the pipeline."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from stream.errors import BadSetting, Failure
from stream.formats.records import Fault, Records
from stream.formats.values import LARGEST_RECORD, Unreadable

if TYPE_CHECKING:
    from stream.formats.registry.client import Registry

ToJson = Callable[[bytes], bytes]

FRAME_BYTES = {0: 5, 1: 17}  # by the first byte: then comes a schema's id, or its GUID
FRAME_HEADER = "__value_schema_id"  # where newer serializers may put the frame instead
MOST_SCHEMAS = 10_000
MODULES = {"AVRO": "avro", "PROTOBUF": "protobuf"}


class RegistryOutage(Failure):
    """The registry does not answer for now. No record was lost: translate the same ones again later."""


class Translator:
    """Asks the registry once for each schema, even one that it lacks. Plain JSON passes as it is."""

    def __init__(self, settings: dict[str, str]) -> None:
        """`settings` are those of confluent-kafka's registry client. With none, records pass untouched."""
        self.registry: Registry | None = _load("client", "registry").Registry(settings) if settings else None
        self.readers: dict[bytes, ToJson] = {}  # by frame

    def __call__(self, records: Records) -> Records:
        """A record that cannot be read keeps its bytes, and gets a fault. Raises `RegistryOutage`."""
        if not self.registry:
            return records
        values, faults = list(records.values), {}
        headers = records.headers() if records.headers else []
        frames = {i: frame for i, pairs in enumerate(headers) if pairs and (frame := dict(pairs).get(FRAME_HEADER))}
        for i, value in enumerate(values):
            if i in frames and value is not None:
                value = frames[i] + value
            if not value or not (size := FRAME_BYTES.get(value[0])) or len(value) > LARGEST_RECORD:
                continue
            to_json = self.readers.get(value[:size]) or self._reader(self.registry, value[:size], size)
            try:
                values[i] = to_json(value[size:])
            except Exception as error:  # what damaged bytes make a decoder raise is not documented, and varies
                faults[int(records.offsets[i])] = error.reason if isinstance(error, Unreadable) else Fault.NOT_AS_SCHEMA
        return replace(records, values=values, faults=faults, originals=records.values)

    def _reader(self, registry: "Registry", frame: bytes, size: int) -> ToJson:
        if len(frame) < size:
            return _refuser(Fault.NOT_AS_SCHEMA)
        if len(self.readers) >= MOST_SCHEMAS:
            del self.readers[next(iter(self.readers))]
        reader: ToJson
        try:
            source = registry.source(frame)
            reader = (
                _load(MODULES[source.kind], MODULES[source.kind]).reader(source) if source.kind in MODULES else bytes
            )
        except Unreadable as error:
            reader = _refuser(error.reason)
        self.readers[frame] = reader
        return reader


def _refuser(reason: Fault) -> ToJson:
    def refuse(_: bytes) -> bytes:
        raise Unreadable(reason)

    return refuse


def _load(module: str, extra: str) -> Any:
    try:
        return import_module(f"stream.formats.registry.{module}")
    except ImportError as error:
        raise BadSetting(f"These records need the package {error.name}. Run: pip install 'isowatch[{extra}]'") from None
