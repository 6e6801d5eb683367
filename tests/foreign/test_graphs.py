"""A graph that claims too much, or is wired wrongly, is refused with the name of the node."""

from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

import graphjit as tf
from graphjit.formats import limits, protos


def const(name, sizes, values="int_val: 1"):
    dims = " ".join(f"dim {{ size: {size} }}" for size in sizes)
    return f"""node {{ name: "{name}" op: "Const" attr {{ key: "dtype" value {{ type: DT_INT32 }} }}
        attr {{ key: "value" value {{ tensor {{ dtype: DT_INT32 tensor_shape {{ {dims} }} {values} }} }} }} }}"""


def node(name, op, inputs="", **attrs):
    listed = " ".join(f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attrs.items())
    return f'node {{ name: "{name}" op: "{op}" input: {inputs.split()} {listed} }}'


def load(*nodes):
    tf.import_graph_def(text_format.Merge(" ".join(nodes), tf.GraphDef()), name="")


UNKNOWN = node("x", "Placeholder", dtype="type: DT_INT32", shape="shape { unknown_rank: true }")
LONG_STRIDE = f"list {{ i: [1, {2**63 - 1}, 1, 1] }}"
PADDED = "int_val: [1, 2]"
TEXT = node("text", "Placeholder", dtype="type: DT_STRING")
ONE_SHAPE = {
    "sparse_keys": "list {}",
    "sparse_types": "list {}",
    "num_sparse": "i: 0",
    "dense_shapes": "list { shape {} }",
}
REFUSED = {
    "axes": [const("bad", [1] * 33)],
    "axes of a result": [UNKNOWN, const("sizes", [33]), node("bad", "Reshape", "x sizes")],
    "elements": [const("bad", [2**30, 2**30])],
    "elements of an empty tensor": [const("bad", [0, 2**62, 2**62], "")],
    "negative size": [node("bad", "Placeholder", dtype="type: DT_INT32", shape="shape { dim { size: -7 } }")],
    "padding": [const("bad", [2**28], PADDED)],
    "outputs": [UNKNOWN, node("bad", "Unpack", "x", num="i: 1000000")],
    "a long shape": [UNKNOWN, const("sizes", [2**30]), node("bad", "Reshape", "x sizes")],
    "many axes to sum": [UNKNOWN, const("axes", [2**30]), node("bad", "Sum", "x axes")],
    "a stride": [
        node("x", "Placeholder", dtype="type: DT_FLOAT"),
        node("bad", "MaxPool", "x", ksize="list { i: [1, 1, 1, 1] }", strides=LONG_STRIDE, padding='s: "SAME"'),
    ],
    "more keys than types": [
        TEXT, node("bad", "ParseSingleExample", "text text", dense_keys='list { s: ["a", "b"] }', **ONE_SHAPE)
    ],
    "an input's name": [node("bad", "Identity", "a:b")],
    "a colocation": [node("bad", "NoOp", _class="i: 1")],
}  # fmt: skip


@pytest.mark.parametrize("case", REFUSED)
def test_a_node_is_refused_by_name(case):
    with pytest.raises(ValueError, match="node 'bad'"):
        load(*REFUSED[case])
    assert not tf.get_default_graph().get_operations()


@pytest.mark.parametrize(
    ("limit", "make"),
    [
        ("MOST_PADDING", lambda name: const(name, [17], PADDED)),
        ("MOST_COUNTED_OUTPUTS", lambda name: node(name, "Unpack", "x", num="i: 60")),
    ],
)
def test_limits_count_over_the_whole_graph(monkeypatch, limit, make):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(ValueError, match="node 'second'.*limit of 100"):
        load(UNKNOWN, make("first"), make("second"))


def test_a_huge_constant_of_one_value_takes_no_memory():
    load(const("big", [2**20, 2**20]))
    assert tf.get_default_graph().get_tensor_by_name("big:0").shape == [2**20, 2**20]


def test_a_shape_rule_does_not_work_out_a_huge_range():
    ends = const("start", []), const("end", [], f"int_val: {2**31 - 1}")
    load(UNKNOWN, *ends, node("all", "Range", "start end start"), node("y", "DynamicStitch", "all x"))
    with pytest.raises(ValueError, match="axes"):
        tf.reshape(1.0, tf.placeholder(tf.int32, [2**40]))


def nested_loops(depth, x):
    return tf.while_loop(lambda y: y < 1, lambda y: nested_loops(depth - 1, y), [x]) if depth else x + 1


def exported(build):
    with tf.Graph().as_default() as graph:
        tf.identity(build(tf.placeholder(tf.int32, [], "x")), "y")
    return graph.as_graph_def()


def test_loops_run_up_to_the_limit_of_nesting(session):
    with pytest.raises(ValueError, match="deeper than the limit"):
        tf.import_graph_def(exported(lambda x: nested_loops(limits.MOST_LOOP_DEPTH + 1, x)))
    tf.import_graph_def(exported(lambda x: nested_loops(limits.MOST_LOOP_DEPTH, x)), name="")
    assert session.run("y:0", {"x:0": 0}) == 1


def test_conds_have_a_limit_of_nesting():
    switches = [node(f"s{k + 1}", "Switch", f"s{k} s{k}") for k in range(limits.MOST_CONTEXT_DEPTH + 1)]
    with pytest.raises(ValueError, match="deeper than the limit"):
        load(node("s0", "Placeholder", dtype="type: DT_BOOL"), *switches)


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("while/add", "while/Merge:1", "value_index"),
        ("while/Merge", "x", "through an Enter|not in a loop"),
        ("while/Exit", "x", "not in a loop"),
        ("y", "while/NextIteration", "only a Merge"),
        ("y", "while/Identity", "fetchable"),
    ],
)
def test_a_loop_that_is_wired_wrongly(session, name, source, cause):
    graph_def = exported(lambda x: nested_loops(1, x))
    next(node for node in graph_def.node if node.name == name).input[0] = source
    with pytest.raises(ValueError, match=cause):
        tf.import_graph_def(graph_def, name="")
        session.run("y:0", {"x:0": 0})


def test_a_loop_op_outside_any_loop(session):
    load(node("x", "Placeholder", dtype="type: DT_BOOL"), node("bad", "LoopCond", "x"))
    with pytest.raises(tf.errors.InvalidArgumentError, match="not inside a loop"):
        session.run("bad:0", {"x:0": True})


def test_names_of_features_and_iterators_need_not_be_utf8(session):
    load(TEXT, node("parse", "ParseSingleExample", "text text", dense_keys=r'list { s: "\377" }', **ONE_SHAPE))
    assert session.run("parse:0", {"text:0": b""}) == b""
    assert session.run(tf.data.Iterator.from_structure(tf.int32, shared_name=b"\xff").string_handle())


def test_a_huge_resize_is_not_tabulated(session):
    with pytest.raises(tf.errors.ResourceExhaustedError):
        session.run(tf.image.resize_nearest_neighbor(np.ones((1, 2, 2, 1), np.float32), [2**31 - 1, 2**31 - 1]))


@pytest.mark.parametrize("damaged", [True, False], ids=["damaged", "of no tensor"])
def test_a_saved_model_with_a_bad_asset(session, damaged):
    model = protos.SavedModel()
    meta = model.meta_graphs.add(graph_def={"node": [{"name": "main", "op": "NoOp"}]})
    meta.collection_def["legacy_init_op"].node_list.value.append("main")
    if damaged:
        meta.collection_def["saved_model_assets"].any_list.value.add(value=b"\xff")
    else:
        meta.asset_file_def.add(filename="words", tensor_info={"name": "absent:0"})
    Path("saved_model.pb").write_bytes(model.SerializeToString())
    with pytest.raises((ValueError, tf.errors.DataLossError), match="saved_model.pb"):
        tf.saved_model.loader.load(session, [], ".")


@pytest.mark.parametrize("size", [2**59, 2**63 - 1])
def test_a_sparse_shape_too_large_for_a_dense_result(session, size):
    x = tf.SparseTensor([[0, 0]], [1], tf.placeholder_with_default(np.int64([size, 2]), [2]))
    for result in tf.edit_distance(x, x), tf.sets.set_size(x):
        with pytest.raises(tf.errors.ResourceExhaustedError):
            session.run(result)


def test_a_cross_must_give_the_type_that_it_makes():
    with tf.Graph().as_default() as graph:
        tf.sparse.cross_hashed([tf.constant([["a"]])])
    graph_def = graph.as_graph_def()
    next(node for node in graph_def.node if node.op == "SparseCross").attr["hashed_output"].b = False
    with pytest.raises(ValueError, match="out_type"):
        tf.import_graph_def(graph_def)


def test_a_sampler_has_a_limit_on_its_count():
    with pytest.raises(ValueError, match="num_sampled"):
        tf.nn.uniform_candidate_sampler([[0]], 1, 2**63 - 1, False, 5)


def _calls(depth, width, last):
    """A call of function 0. Each function calls the next `width` times, and the last one calls `last`."""
    graph_def = tf.GraphDef(node=[{"name": "call", "op": "F0"}])
    for level in range(depth):
        callee = f"F{level + 1}" if level + 1 < depth else last
        nodes = [{"name": f"n{k}", "op": callee} for k in range(width)]
        graph_def.library.function.add(signature={"name": f"F{level}"}, node_def=nodes)
    return graph_def


@pytest.mark.parametrize(
    ("graph_def", "cause"),
    [
        (_calls(2, 1, "F0"), "calls itself"),
        (_calls(99, 1, "NoOp"), "nested deeper"),
        (_calls(9, 9, "NoOp"), "more than"),
    ],
    ids=["recursion", "depth", "size"],
)
def test_calls_that_would_not_end_are_refused(monkeypatch, graph_def, cause):
    monkeypatch.setattr(limits, "MOST_INLINED", 1000)
    with pytest.raises(ValueError, match=f"node 'call'.*{cause}"):
        tf.import_graph_def(graph_def)
    assert not tf.get_default_graph().get_operations() and not tf.get_default_graph().as_graph_def().library.function


def test_branches_may_be_nested_as_deep_as_the_limit(session):
    graph_def = tf.GraphDef(node=[{"name": "call", "op": "F0", "input": ["x"]}])
    flag = [{"name": "x", "type": tf.bool.as_datatype_enum}]
    for level in range(limits.MOST_CALL_DEPTH):
        branches = {"then_branch": {"func": {"name": f"F{level + 1}"}}, "else_branch": {"func": {"name": "Last"}}}
        is_last = level + 1 == limits.MOST_CALL_DEPTH
        graph_def.library.function.add(
            signature={"name": f"F{level}", "input_arg": flag, "output_arg": flag},
            node_def=[] if is_last else [{"name": "n", "op": "If", "input": ["x", "x"], "attr": branches}],
            ret={"x": "x" if is_last else "n:output:0"},
        )
    graph_def.library.function.append(graph_def.library.function[-1])
    graph_def.library.function[-1].signature.name = "Last"
    x = tf.placeholder(tf.bool, [])
    assert session.run(tf.import_graph_def(graph_def, {"x:0": x}, ["call:0"]), {x: True}) == [True]
