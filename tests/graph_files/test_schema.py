"""The committed descriptor set and type stub follow from the .proto files, and give the classes of `protos`."""

import ast
import pickle

import pytest
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from graphjit.formats import protos
from graphjit.formats.schema import DESCRIPTOR_SET, generate

STALE = "run `make protos`"


def committed():
    return FileDescriptorSet.FromString(DESCRIPTOR_SET.read_bytes())


def declarations(body, prefix=""):
    """The classes and attributes of a stub. The rest of its text depends on the version of protoc."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield prefix + node.name
            yield from declarations(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.AnnAssign):
            yield f"{prefix}{node.target.id}: {ast.unparse(node.annotation)}"


def test_the_descriptor_set_and_the_stub_match_the_proto_files():
    pytest.importorskip("grpc_tools")
    schema = generate.compile_schema()
    assert schema == committed(), STALE
    made, kept = (set(declarations(ast.parse(x).body)) for x in (generate.stub_text(schema), generate.STUB.read_text()))
    assert made == kept, STALE


def test_the_stub_declares_exactly_the_names_that_the_module_has():
    names = {each.partition(":")[0] for each in declarations(ast.parse(generate.STUB.read_text()).body)}
    assert protos.ConfigProto.DESCRIPTOR.full_name == "tensorflow.ConfigProto"
    assert {name for name in names if "." not in name} == {name for name in vars(protos) if name[0].isupper()} - {"Any"}


def test_the_messages_stay_out_of_the_default_pool():
    assert protos.GraphDef.DESCRIPTOR.file.pool is not descriptor_pool.Default()


def test_a_pickle_from_the_first_release_loads():
    stored = (
        b"cgraphjit.formats.protos\n_unpickle\np0\n(c__builtin__\ngetattr\np1\n(cgraphjit.formats.protos\nSummary\np2\n"
        b"VValue\np3\ntp4\nRp5\nc_codecs\nencode\np6\n(V\\u000a\x01a\np7\nVlatin1\np8\ntp9\nRp10\ntp11\nRp12\n."
    )
    assert pickle.loads(stored) == protos.Summary.Value(tag="a")
    assert pickle.dumps(protos.Summary.Value(tag="a"), 0) == stored
