"""Avro records as JSON. Each is read with the schema that wrote it, so evolution only adds and drops fields."""

import json
from io import BytesIO
from typing import Any

import fastavro
import msgspec
from fastavro.schema import SchemaParseException

from stream.formats.records import Fault
from stream.formats.registry.client import Source
from stream.formats.registry.translator import ToJson
from stream.formats.values import Unreadable


def reader(source: Source) -> ToJson:
    named: dict[str, Any] = {}
    try:
        for text in source.references.values():
            fastavro.parse_schema(json.loads(text), named)
        schema = fastavro.parse_schema(json.loads(source.text), named)
    except (SchemaParseException, ValueError, LookupError, TypeError, RecursionError):
        raise Unreadable(Fault.BAD_SCHEMA) from None
    encode, read = msgspec.json.Encoder(decimal_format="number").encode, fastavro.schemaless_reader
    return lambda payload: encode(read(BytesIO(payload), schema, None))
