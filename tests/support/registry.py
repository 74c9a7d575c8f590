"""A stand-in for Schema Registry's REST interface, and confluent-kafka's serializers on top of it."""

import json
import re
import tempfile
import uuid
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from threading import Thread
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, message_factory
from grpc_tools import protoc


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas, self.lookups = [], []
        self.failures = []  # statuses with which to answer the next lookups; None lets one through

    def serializer(self, kind, schema, *, headers=None, **options):
        """A function from an event to its bytes. Each has a subject of its own."""
        client = SchemaRegistryClient({"url": self.url})
        serialize = kind(client, schema, **options) if kind is AvroSerializer else kind(schema, client, **options)
        return partial(serialize, ctx=SerializationContext(uuid.uuid4().hex, MessageField.VALUE, headers))

    def register(self, subject, schema):
        entry = {"subject": subject, "version": 1, **schema}
        for known in self.schemas:
            if entry.items() <= known.items():
                return known
        self.schemas.append(entry | {"id": len(self.schemas) + 1, "guid": str(uuid.uuid4())})
        return self.schemas[-1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(200, self.server.register(self.path.split("?")[0].split("/")[2], schema))

    def do_GET(self):
        if not (asked := re.match(r"/(?:schemas/(id|guid)s|(subject)s)/([^/?]+)", self.path)):
            return self.answer(404, {"error_code": 404, "message": "HTTP 404 Not Found"})
        self.server.lookups.append(self.path)
        if self.server.failures and (status := self.server.failures.pop(0)):
            return self.answer(status, {"error_code": 0, "message": "refused"})
        for schema in self.server.schemas:
            if str(schema[asked[1] or asked[2]]) == asked[3] and schema.get("only_for", "") in self.path:
                as_text = schema.get("schemaType") == "PROTOBUF" and "format=serialized" not in self.path
                as_text = as_text and "syntax" not in schema["schema"]  # one that was registered as text stays so
                return self.answer(200, schema | ({"schema": 'syntax = "proto3";'} if as_text else {}))
        return self.answer(404, {"error_code": 40403, "message": "Schema not found"})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_registry():
    with Registry() as registry:
        Thread(target=registry.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield registry
        finally:
            registry.shutdown()


def message_classes(**protos: str) -> dict[str, Any]:
    """What a producer would generate from these files' texts, by full name."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in protos.items():
            Path(folder, f"{name}.proto").write_text(f'syntax = "proto3";\n{text}')
        paths = [f"-I{folder}", f"-I{files('grpc_tools') / '_proto'}", f"--descriptor_set_out={folder}/set"]
        assert protoc.main(["protoc", *paths, "--include_imports", *(f"{name}.proto" for name in protos)]) == 0
        return message_factory.GetMessages(
            descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "set").read_bytes()).file
        )
