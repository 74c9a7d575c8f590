"""Protobuf descriptors, from a registry that gives them serialized or only as `.proto` text."""

import base64
import re
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

SERIALIZED = re.compile(r"[A-Za-z0-9+/]*={0,2}")
IMPORT = re.compile(r"""\bimport\s+(?:public\s+|weak\s+)?["']([^"']+)["']""")
FILE_NAME = re.compile(r"(?:\w[\w.-]*/)*\w[\w.-]*")
COMPILE_SECONDS = 20


def descriptors(texts: dict[str, str]) -> list[FileDescriptorProto]:
    """`texts` are by file name, each after those that it imports. Raises ValueError or KeyError for a bad one."""
    if not all(map(SERIALIZED.fullmatch, texts.values())):
        return _compiled(texts)
    files = [FileDescriptorProto.FromString(base64.b64decode(text, validate=True)) for text in texts.values()]
    for file, name in zip(files, texts, strict=True):
        file.name = name
    return files


def built_in(name: str) -> FileDescriptorProto:
    """The registry lists no reference for Google's and Confluent's own files. Their packages carry them."""
    module = name.removesuffix(".proto").replace("/", ".") + "_pb2"
    if not module.startswith(("google.protobuf.", "google.type.", "confluent.")):
        raise KeyError(name)
    package = "confluent_kafka.schema_registry." if module.startswith("confluent.") else ""
    try:
        return FileDescriptorProto.FromString(import_module(package + module).DESCRIPTOR.serialized_pb)
    except ImportError:
        raise KeyError(name) from None


def _compiled(texts: dict[str, str]) -> list[FileDescriptorProto]:
    import_module("grpc_tools.protoc")  # so that its absence is told apart from a bad schema
    if not all(map(FILE_NAME.fullmatch, texts)):
        raise ValueError("a file's name leads out of its folder")
    needed = [name for text in texts.values() for name in IMPORT.findall(text) if name not in texts]
    known: dict[str, FileDescriptorProto] = {}
    for name in needed:  # which grows
        if name not in known:
            known[name] = built_in(name)
            needed += known[name].dependency
    with tempfile.TemporaryDirectory() as folder:
        try:
            for name, text in texts.items():
                Path(folder, "source", name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, "source", name).write_text(text, "utf-8")
            Path(folder, "known").write_bytes(FileDescriptorSet(file=known.values()).SerializeToString())
            flags = ["--proto_path=source", "--descriptor_set_in=known", "--descriptor_set_out=compiled"]
            command = [sys.executable, "-m", "grpc_tools.protoc", *flags, *texts]
            subprocess.run(command, cwd=folder, capture_output=True, timeout=COMPILE_SECONDS, check=True)
        except (subprocess.SubprocessError, OSError) as error:
            raise ValueError(error) from None
        files = {file.name: file for file in FileDescriptorSet.FromString(Path(folder, "compiled").read_bytes()).file}
    return [files[name] for name in texts]
