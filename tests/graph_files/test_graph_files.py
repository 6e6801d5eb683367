"""What graph files promise beyond the results recorded from TensorFlow."""

import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

import graphjit as tf
from graphjit.graph import OpDef, attr, registry

ROOT = Path(__file__).parents[2]
FROM_TENSORFLOW = ROOT / "tests/conformance/files/dense_adam/model-3"


def python(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def exported(build):
    with tf.Graph().as_default() as graph:
        build()
    return graph.as_graph_def()


def test_the_example_gets_the_same_answer_from_both_files():
    lines = python("-m", "graphjit", "examples/freeze_and_serve.py").splitlines()
    assert lines[1:] == ["frozen graph: y(2) = 7.000", "SavedModel: y(2) = 7.000"]


def test_protobuf_loads_only_with_the_first_message():
    program = """if True:
        import sys, graphjit as tf
        v = tf.Variable(1.0)
        tf.Session().run(v.initializer)
        print("google.protobuf" in sys.modules)
        tf.compat.install()
        from tensorflow.core.framework import graph_pb2, types_pb2
        print(graph_pb2.GraphDef is tf.GraphDef, types_pb2.DT_FLOAT, "google.protobuf" in sys.modules)
    """
    assert python("-c", program).split() == ["False", "True", "1", "True"]


def test_messages_pickle_and_bear_tensorflows_names():
    for message in (
        exported(lambda: tf.constant([1.5])),
        tf.Summary.Value(tag="a"),
        tf.ConfigProto(device_count={"GPU": 0}),
    ):
        assert pickle.loads(pickle.dumps(message)) == message
        assert message.DESCRIPTOR.full_name.startswith("tensorflow.")


def test_all_missing_op_types_are_in_one_error():
    graph_def = exported(lambda: tf.constant(1.0))
    for name, op_type in ("a", "Unheard"), ("b", "Unseen"), ("c", "Unheard"):
        graph_def.node.add(name=name, op=op_type)
    with pytest.raises(tf.errors.NotFoundError, match=r"(?s)'Unheard', as in node 'a'.*'Unseen', as in node 'b'"):
        tf.import_graph_def(graph_def)
    assert tf.get_default_graph().get_operations() == []


def test_a_failed_import_leaves_ops_names_and_consumers_as_they_were():
    x = tf.constant(1.0)
    graph_def = exported(lambda: tf.square(tf.placeholder(tf.float32, name="x"), name="y"))
    with pytest.raises(ValueError, match="absent"):
        tf.import_graph_def(graph_def, {"x": x}, ["absent:0"])
    assert (x.graph.get_operations(), x.consumers()) == ([x.op], [])
    assert tf.import_graph_def(graph_def, {"x": x}, ["y:0"])[0].name == "import/y:0"


def test_a_damaged_meta_file_is_named_and_changes_nothing(tmp_path):
    data, path, chance = FROM_TENSORFLOW.with_suffix(".meta").read_bytes(), tmp_path / "坏 file.meta", random.Random(0)
    for size in 0, 1, 100, len(data) // 2, len(data) - 3:
        path.write_bytes(data[:size])
        with pytest.raises(tf.errors.DataLossError, match="坏 file.meta") as caught:
            tf.train.import_meta_graph(path)
        assert isinstance(caught.value, OSError)
    refused = 0
    for _ in range(60):
        changed = bytearray(data)
        changed[chance.randrange(len(data))] = chance.randrange(128)
        path.write_bytes(changed)
        with tf.Graph().as_default() as graph:
            try:
                tf.train.import_meta_graph(path)
            except (ValueError, KeyError, tf.OpError) as error:
                refused += 1
                assert "坏 file.meta" in str(error) and not graph.get_operations() and not tf.global_variables()
    assert refused > 10


@pytest.mark.parametrize(
    "tensor",
    [
        "dtype: DT_FLOAT tensor_shape {dim {size: 1000000000000}} tensor_content: 'abcd'",
        "dtype: DT_FLOAT tensor_shape {dim {size: 1000000000000}} float_val: 1 float_val: 2",
        "dtype: DT_FLOAT tensor_shape {dim {size: 1}} float_val: 1 float_val: 2",
        "dtype: DT_FLOAT tensor_shape {dim {size: -1}}",
        "dtype: DT_INT32 tensor_shape {} int_val: 1",
    ],
)
def test_a_constant_that_contradicts_itself_is_refused(tensor):
    graph_def = exported(lambda: tf.constant(1.0, name="c"))
    graph_def.node[0].attr["value"].Clear()
    text_format.Parse(tensor, graph_def.node[0].attr["value"].tensor)
    with pytest.raises(ValueError, match="node 'c'"):
        tf.import_graph_def(graph_def)


def test_a_repeated_constant_stays_small():
    graph_def = exported(lambda: tf.constant(2.0, shape=[10**6, 10**6], name="c"))
    tf.import_graph_def(graph_def)
    assert tf.get_default_graph().as_graph_def().ByteSize() < 200


def test_a_file_cannot_name_a_python_function_of_this_process(session):
    calls = []
    tf.py_func(lambda: calls.append(1), [], [], name="call")
    graph_def = session.graph_def
    session.run(tf.import_graph_def(graph_def, return_elements=["call"]))
    for number in range(20):
        graph_def.node[0].attr["token"].s = b"pyfunc_%d" % number
        with pytest.raises(tf.errors.InvalidArgumentError, match="not in this process"):
            session.run(tf.import_graph_def(graph_def, return_elements=["call"]))
    assert calls == [1]


def test_a_custom_gradient_is_never_replaced_by_the_plain_one():
    reverse = tf.custom_gradient(lambda x: (tf.identity(x), tf.negative))
    graph_def = exported(lambda: tf.identity(reverse(tf.constant(1.0, name="x")), name="y"))
    with pytest.raises(LookupError):
        tf.gradients(*tf.import_graph_def(graph_def, return_elements=["y:0", "x:0"]))


def test_a_newer_attr_is_dropped_only_at_its_default():
    tf.constant(1.0)
    meta = tf.train.export_meta_graph()
    meta.meta_info_def.stripped_op_list.op[0].attr.add(name="newer", type="int", default_value={"i": 4})
    meta.graph_def.node[0].attr["newer"].i = 4
    tf.train.import_meta_graph(meta, import_scope="a")
    assert sorted(tf.get_default_graph().get_operation_by_name("a/Const").node_def.attr) == ["dtype", "value"]
    meta.graph_def.node[0].attr["newer"].i = 5
    with pytest.raises(ValueError, match="newer"):
        tf.train.import_meta_graph(meta)


def test_the_back_edge_of_a_loop_is_connected(monkeypatch):
    monkeypatch.setattr(registry, "_DEFINITIONS", dict(registry.registered()))
    if "NextIteration" not in registry.registered():
        registry.register(OpDef(), "NextIteration", "data: T", "output: T", T=attr.Type())
    graph_def = exported(lambda: tf.constant([1.0], name="start"))
    graph_def.node.add(name="again", op="NextIteration", input=["merge"])
    graph_def.node.add(name="merge", op="Merge", input=["start", "again"])
    (merge,) = tf.import_graph_def(graph_def, return_elements=["merge"], name="")
    assert [x.name for x in merge.inputs] == ["start:0", "again:0"] and merge.outputs[0].shape.ndims is None


def test_a_long_chain_listed_backwards_imports_and_prunes():
    def chain():
        x = tf.constant(1.0, name="x")
        for _ in range(5000):
            x = tf.identity(x)
        tf.negative(x, name="y")

    graph_def = tf.GraphDef(node=list(exported(chain).node)[::-1])
    tf.import_graph_def(tf.graph_util.extract_sub_graph(graph_def, ["y"]))
    assert len(tf.get_default_graph().get_operations()) == 5002
    assert [list(node.input) for node in tf.graph_util.remove_training_nodes(graph_def).node] == [["x"], []]


def test_tensorflows_gradients_compile_once_for_every_batch_size(session):
    tf.train.import_meta_graph(f"{FROM_TENSORFLOW}.meta").restore(session, FROM_TENSORFLOW)
    before = session.stats.plans
    for rows in 6, 1, 37:
        feeds = {"x:0": np.ones((rows, 4)), "labels:0": [0] * rows}
        session.run("train", feeds)
    report = session.explain("train", feeds)
    assert session.stats.plans == before + 1 and not report.host_ops and len(report.kernels) <= 10


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_variable_read_under_a_switch_can_be_frozen(session, use_resource):
    variable = tf.Variable([1.0, 2.0], use_resource=use_resource)
    tf.identity(variable.initialized_value(), name="y")
    variable.load([3.0, 4.0])
    graph_def = session.graph_def
    for node in graph_def.node:
        if node.op in ("IsVariableInitialized", "VarIsInitializedOp"):
            node.MergeFrom(tf.NodeDef(op="Const", attr=tf.constant(True).op.node_def.attr))
            del node.input[:]
    frozen = tf.graph_util.convert_variables_to_constants(session, graph_def, ["y"])
    assert session.run(tf.import_graph_def(frozen, return_elements=["y:0"]))[0].tolist() == [3, 4]


def test_a_failed_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    path = Path(tf.train.write_graph(exported(tf.no_op), tmp_path, "graph.pbtxt"))
    before = path.read_bytes()

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(tf.errors.ResourceExhaustedError, match="graph.pbtxt"):
        tf.train.write_graph(tf.GraphDef(), tmp_path, "graph.pbtxt")
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


def test_a_saved_model_takes_any_path_and_reports_damage(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, x = Path("模型 one/1"), tf.placeholder(tf.float32, name="x")
    y = tf.multiply(x, tf.Variable(2.0), name="y")
    session.run(tf.global_variables_initializer())
    tf.saved_model.simple_save(session, folder, {"x": x}, {"y": y})
    with tf.Session(graph=tf.Graph()) as other:
        tf.saved_model.load(other, ["serve"], folder)
        assert other.run("y:0", {"x:0": 4}) == 8
    file = folder / "saved_model.pb"
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(tf.errors.DataLossError, match="模型 one.1.saved_model.pb"):
        tf.saved_model.load(session, ["serve"], folder)
