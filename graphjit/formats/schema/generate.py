"""Compiles the `.proto` files into the descriptor set that `protos` loads, and into its type stub.

protoc's Python modules are of no use here: they register in the default pool, where the names would clash with
TensorFlow's, and they refuse a protobuf older than the protoc that made them.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from google.protobuf import any_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from graphjit.formats.schema import DESCRIPTOR_SET, FOLDER

STUB = FOLDER.with_name("protos.pyi")
_HEADER = "# Generated from schema/*.proto by `make protos`. Do not edit.\n# ruff: noqa\n# fmt: off\n"


def _protoc(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *arguments], check=True)


def compile_schema() -> FileDescriptorSet:
    """Each file comes after those that it imports, which is the order that a pool needs."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "descriptors")
        sources = sorted(path.name for path in FOLDER.glob("*.proto"))
        _protoc(f"--proto_path={FOLDER}", f"--descriptor_set_out={output}", *sources)
        return FileDescriptorSet.FromString(output.read_bytes())


def stub_text(schema: FileDescriptorSet) -> str:
    """protoc writes one stub for each file, so the files are first merged into one."""
    merged = FileDescriptorSet()
    merged.file.add().ParseFromString(any_pb2.DESCRIPTOR.serialized_pb)
    whole = merged.file.add(name="all.proto", package="tensorflow", syntax="proto3")
    whole.dependency.append(any_pb2.DESCRIPTOR.name)
    for file in schema.file:
        whole.message_type.extend(file.message_type)
        whole.enum_type.extend(file.enum_type)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "descriptors")
        source.write_bytes(merged.SerializeToString())
        _protoc(f"--descriptor_set_in={source}", f"--pyi_out={scratch}", whole.name)
        text = Path(scratch, "all_pb2.pyi").read_text()
    # A constructor takes an enum's number too, which protoc's stub leaves out.
    return _HEADER + re.sub(r"(_Union\[[\w.]+), str\]", r"\1, int, str]", text)


def main() -> None:
    schema = compile_schema()
    DESCRIPTOR_SET.write_bytes(schema.SerializeToString())
    STUB.write_text(stub_text(schema), newline="\n")


if __name__ == "__main__":
    main()
