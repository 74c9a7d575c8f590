"""Avro, Protobuf and JSON Schema records, through Confluent Schema Registry."""

from stream.formats.registry.translator import RegistryOutage, Translator

__all__ = ["RegistryOutage", "Translator"]
