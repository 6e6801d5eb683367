"""Building graphs, on a few op types of the tests' own."""

import gc
import pickle
import threading
import weakref

import numpy as np
import pytest

from graphjit import errors
from graphjit import graph as g
from graphjit.graph import attr, build


@g.op("TestAdd", inputs="x: T, y: T", outputs="z: T", T=attr.Type(g.NUMBERS))
class Add(g.OpDef):
    def shape(self, op):
        return g.broadcast_shape(op.inputs[0].shape, op.inputs[1].shape)

    def constant(self, op):
        x, y = map(g.constant_value, op.inputs)
        return None if x is None or y is None else x + y

    def gradient(self, op, grad):
        return [grad, grad]


@g.op(
    "TestJoin",
    inputs="values: N*T, size: Tidx",
    outputs="first: T, rest: N*int64",
    N=attr.Int(),
    T=attr.Type(),
    Tidx=attr.Type(g.INDEX, default=g.int32),
    mode=attr.String(["a", "b"], default="a"),
    steps=attr.Ints(default=[]),
)
class Join(g.OpDef):
    def shape(self, op):
        return g.constant_value_as_shape(op.inputs[-1])


@g.op("TestShape", inputs="x: T", outputs="y: int32", T=attr.Type())
class Shape(g.OpDef):
    differentiable = False

    def as_shape(self, op):
        return op.inputs[0].shape


g.register(g.OpDef(), "TestInput", outputs="y: dtype", dtype=attr.Type())
g.register(g.OpDef(), "TestCell", outputs="y: Ref(float32)", container=attr.String(default=""))
g.register(g.OpDef(), "TestWrite", inputs="ref: Ref(T), rest: Ts", T=attr.Type(), Ts=attr.Types())


@pytest.fixture(autouse=True)
def graph():
    with g.Graph().as_default() as graph:
        yield graph


def names(graph):
    return [op.name for op in graph.get_operations()]


def test_python_inputs_become_constants_named_after_their_argument(graph):
    total = build("TestAdd", 1.0, [2, 3])
    result = build("TestJoin", [1, total], np.array([2, -1]), name="testadd", steps=[1])
    assert names(graph) == ["TestAdd/x", "TestAdd/y", "TestAdd", "testadd_1/values_0", "testadd_1/size", "testadd_1"]
    op = result.first.op
    assert op.attrs == {"N": 2, "T": g.float32, "Tidx": g.int32, "mode": "a", "steps": (1,)}
    assert (op.get_attr("mode"), op.get_attr("steps"), op._id) == (b"a", [1], graph.version)
    assert [repr(result.rest[1]), str(total)] == [
        "<tf.Tensor 'testadd_1:2' shape=(2, ?) dtype=int64>",
        'Tensor("TestAdd:0", shape=(2,), dtype=float32)',
    ]
    assert op.definition.group("abc", op.attrs) == [["a", "b"], "c"]
    assert total.consumers() == [op]


@pytest.mark.parametrize(
    ("error", "action"),
    [
        (TypeError, lambda: build("TestAdd", 1, 2.0, name="bad")),
        (TypeError, lambda: build("TestAdd", 1, g.constant(2.0), name="bad")),
        (TypeError, lambda: build("TestAdd", True, True, name="bad")),
        (ValueError, lambda: build("TestAdd", 1, None, name="bad")),
        (ValueError, lambda: build("TestAdd", [1, 2], [1, 2, 3], name="bad")),
        (ValueError, lambda: build("TestJoin", [], [1], name="bad")),
        (TypeError, lambda: build("TestJoin", g.constant([1]), [1], name="bad")),
        (ValueError, lambda: build("TestJoin", [1], [1], mode="c", name="bad")),
        (TypeError, lambda: build("TestInput", name="bad")),
        (TypeError, lambda: build("TestInput", dtype="float7", name="bad")),
        (TypeError, lambda: build("TestWrite", 1.0, [], name="bad")),
    ],
)
def test_a_refused_op_is_named_with_the_users_line_and_not_added(graph, error, action):
    with pytest.raises(error, match=r"(?s)op 'bad' of type Test.*test_graph.py:\d+.*lambda: build"):
        action()
    assert "bad" not in names(graph)
    assert graph.get_name_scope() == ""


def test_ref_arguments_and_mixed_lists(graph):
    with g.container("box"):
        cell = build("TestCell")
    op = build("TestWrite", cell, [1, "a"])
    assert (cell.dtype.name, cell.op.attrs["container"]) == ("float32_ref", "box")
    assert op.attrs == {"T": g.float32, "Ts": (g.int32, g.string)}
    assert op.definition.ref_inputs(op) == {0}
    assert graph.create_op("TestWrite", op.inputs, name="exact/").attrs == op.attrs
    assert graph.get_operation_by_name("exact").inputs == op.inputs


def test_an_op_joins_the_graph_of_its_inputs():
    with g.Graph().as_default() as other:
        foreign = g.constant(1, name="foreign")
    assert build("TestAdd", foreign, 2).graph is other
    with pytest.raises(ValueError, match="foreign"):
        build("TestAdd", g.constant(1), foreign)


def test_scope_names_are_unique_whatever_their_case():
    def opened(name):
        with g.name_scope(name) as scope:
            return scope

    assert list(map(opened, ["a", "A", "a", "a_1", "a/", "", None])) == ["a/", "A_1/", "a_2/", "a_1_1/", "a/", "", ""]
    make = g.name_scope("f")(lambda: g.constant(0).name)
    assert [make(), make()] == ["f/Const:0", "f_1/Const:0"]
    with pytest.raises(ValueError):
        opened("a b")


def test_control_inputs_are_left_out_where_an_input_implies_them():
    a, b = g.constant(1), g.constant(2)
    with g.control_dependencies([a, b, a]):
        first = build("TestAdd", a, a)
        second = build("TestAdd", first, a)
        with g.init_scope():
            free = g.constant(3)
    assert [t.op.control_inputs for t in (first, second, free)] == [[b.op], [], []]


def test_devices_merge_and_colocation_wins():
    with g.device("/job:w/gpu:1"):
        a = g.constant(1, name="a")
        with g.device("/cpu"):
            b = g.constant(1)
        with g.device(None):
            c = g.constant(1)
    with g.colocate_with(a), g.device(lambda op: "/cpu:0"):
        d = g.constant(1)
    assert [t.device for t in (a, b, c, d)] == ["/job:w/device:GPU:1", "/job:w/device:CPU:1", "", a.device]
    assert d.op.colocation_groups() == [b"loc:@a"]


def test_lookups_collections_and_finalize(graph):
    c = g.constant(1, name="enc/c")
    g.add_to_collections(["k", "k"], c)
    g.add_to_collection("k", 5)
    assert graph.as_graph_element("enc/c:0") is c
    assert (g.get_collection("k"), g.get_collection("k", "enc")) == ([c, 5], [c])
    for error, key in [(KeyError, "enc/c:1"), (KeyError, "absent"), (ValueError, "enc/c:x"), (TypeError, 3.0)]:
        with pytest.raises(error):
            graph.as_graph_element(key)
    graph.finalize()
    with pytest.raises(RuntimeError, match="finalized"):
        build("TestAdd", c, 1)


def test_constant_value_follows_long_chains_and_pins_only_outside_shape_rules(graph):
    x = start = g.constant([0])
    for _ in range(5000):
        x = build("TestAdd", x, 1)
    assert build("TestJoin", [1], x).first.shape == [5000]
    assert graph.is_feedable(start)
    assert g.constant_value(x).tolist() == [5000]
    assert not graph.is_feedable(start)


def test_static_answers_follow_set_shape():
    x = build("TestInput", dtype=g.float32)
    shape = build("TestShape", x)
    assert g.constant_value_as_shape(shape).sizes is None
    x.set_shape([None, 3])
    assert g.constant_value_as_shape(shape).sizes == (None, 3)


def test_gradient_lookup(graph):
    mine = g.RegisterGradient("TestMine")(lambda op, grad: [None, None])
    plain = build("TestAdd", 1, 2).op
    with graph.gradient_override_map({"TestAdd": "TestMine"}):
        assert g.get_gradient_function(build("TestAdd", 1, 2).op) is mine
    assert g.get_gradient_function(plain)(plain, 7) == [7, 7]
    assert g.get_gradient_function(build("TestShape", 1).op) is None
    with pytest.raises(LookupError):
        g.get_gradient_function(build("TestJoin", [1], [1]).first.op)


def test_threads_add_ops_under_their_own_scopes(graph):
    def work(name):
        with graph.as_default(), g.name_scope(name):
            for _ in range(300):
                g.constant(0)

    threads = [threading.Thread(target=work, args=(name,)) for name in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [op._id for op in graph.get_operations()] == list(range(1, 1201))
    assert {name.count("/") for name in names(graph)} == {1}


def test_a_graph_is_freed():
    with g.Graph().as_default() as graph, g.control_dependencies([g.constant(0)]):
        g.constant_value(build("TestAdd", 1, 2))
    reference = weakref.ref(graph)
    del graph
    gc.collect()
    assert reference() is None


def test_numpy_defers_to_a_tensors_operators():
    class Deferred(g.Tensor):
        def __rmul__(self, other):
            return "deferred"

    tensor, array = Deferred(g.constant(1).op, 0, g.int32), np.ones(2)
    array *= tensor
    assert [np.ones(2) * tensor, np.float32(2) * tensor, array] == ["deferred"] * 3
    for use in (bool, list):
        with pytest.raises(TypeError):
            use(tensor)


def test_errors_name_their_op_and_survive_pickling():
    op = g.constant(1, name="culprit").op
    error = errors.at_op(errors.NotFoundError, op, "no such key")
    copy = pickle.loads(pickle.dumps(error))
    assert error.op is op
    assert (type(copy), copy.error_code, copy.message) == (errors.NotFoundError, errors.NOT_FOUND, str(error))
    assert all(word in str(error) for word in ("no such key", "Const", "test_graph.py", 'name="culprit"'))
