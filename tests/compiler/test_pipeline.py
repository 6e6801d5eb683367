"""The list of passes, the verifiers, and that lowering and planning give plain data and change no Session."""

import io
import pickle

import numpy as np
import pytest

import graphjit as tf
from graphjit.compiler import prim
from graphjit.compiler.ir.primitives import Failure, HostCall
from graphjit.compiler.lowering.driver import lower
from graphjit.compiler.lowering.facts import Facts, Fed
from graphjit.compiler.lowering.frames import nest
from graphjit.compiler.lowering.pruning import Signature, prune
from graphjit.compiler.lowering.segments import Segment, WholeStep
from graphjit.compiler.pipeline import PASSES, make_plan
from graphjit.graph import FLOATS, OpDef, attr, build, op
from graphjit.runtime.cpu.plans import CpuBackend
from graphjit.runtime.execution import plan_cache

FEED = np.linspace(-1, 1, 200 * 6).reshape(200, 6)


def network():
    """It gives every pass something to do."""
    x = tf.placeholder(tf.float64, [None, 6])
    w = tf.Variable(np.linspace(-0.4, 0.5, 36).reshape(6, 6))
    hidden = x
    for _ in range(6):
        hidden = tf.tanh(hidden @ w)
    states = tf.scan(lambda state, row: tf.tanh(state @ w + row), tf.reshape(hidden, [4, -1, 6]))
    noise = tf.random_uniform([512, 512], dtype=tf.float64, seed=1)
    loss = tf.check_numerics(tf.reduce_mean(states**2), "loss") + tf.reduce_mean(noise)
    best = tf.nn.top_k(hidden, 2).values
    return x, [loss, best, tf.identity(w)], tf.train.GradientDescentOptimizer(0.1).minimize(loss)


def train():
    """Gives the results of two steps, and the number of launches in one."""
    with tf.Graph().as_default(), tf.Session() as session:
        x, fetches, step = network()
        session.run(tf.global_variables_initializer())
        results = [session.run([fetches, step], {x: FEED})[0] for _ in range(2)]
        return tf.nest.flatten(results), len(session.explain([fetches, step], {x: FEED}).kernels)


@pytest.fixture(scope="module")
def expected():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHJIT_INTERPRET", "1")
        return train()[0]


@pytest.mark.parametrize("name", ["", "all", *[each.name for each in PASSES if each.is_optional]])
def test_results_do_not_depend_on_a_pass(name, expected, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_SKIP_PASSES", name)
    for got, wanted in zip(train()[0], expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-11, atol=1e-14)


def test_without_fusion_each_loop_is_a_kernel(session, monkeypatch):
    y = tf.nn.softmax(tf.placeholder(tf.float32, [None, 5]))
    assert len(session.explain(y).kernels) == 1
    monkeypatch.setenv("GRAPHJIT_SKIP_PASSES", "fusion")
    assert len(session.explain(y).kernels) > 2


def test_what_a_pass_gives_is_printed(session, monkeypatch, capsys):
    monkeypatch.setenv("GRAPHJIT_PRINT_PASSES", "lowering, random,fusion")
    session.explain(tf.random_uniform([100]) * 2)
    lowered, expanded, fused = capsys.readouterr().err.split("After ")[1:]
    assert lowered.startswith("lowering:") and "= random(" in lowered
    assert expanded.startswith("random:") and "= random(" not in expanded and "philox" in expanded
    assert fused.startswith("fusion:") and "kernel 0(" in fused


@pytest.mark.parametrize("name", ["fuse", "random"])
def test_an_unknown_or_needed_pass_cannot_be_skipped(name, session, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_SKIP_PASSES", name)
    with pytest.raises(ValueError, match=f"cannot name '{name}'.*fusion"):
        session.explain(tf.exp(tf.placeholder(tf.float32, [3])))


@op("ShiftedForTest", inputs="x: T", outputs="y: T", T=attr.Type(FLOATS), by=attr.Int(), drop=attr.Int())
class Shifted(OpDef):
    def shape(self, op):
        return tf.TensorShape([None])

    def lower(self, ctx, x):
        length = prim.as_size(ctx.program, x.shape[0] - ctx.attr("drop"))
        return prim.view(x, [length], lambda i: [i + ctx.attr("by")]) * 2


@pytest.mark.parametrize("interpret", "01")
@pytest.mark.parametrize("size", [None, 4])
def test_a_view_that_leaves_its_tensor_is_found(size, interpret, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_VERIFY", "1")
    monkeypatch.setenv("GRAPHJIT_INTERPRET", interpret)
    x, feed = tf.placeholder(tf.float32, [size]), np.arange(6, dtype=np.float32)[1:5]
    with tf.Session() as session:
        assert session.run(build("ShiftedForTest", x, by=1, drop=1), {x: feed}).tolist() == [4, 6, 8]
        for by, drop in (2, 1), (-1, 1):
            with pytest.raises(tf.errors.InternalError, match=r"(?s)reads outside.*ShiftedForTest"):
                session.run(build("ShiftedForTest", x, by=by, drop=drop), {x: feed})


def test_lowering_needs_no_session_and_gives_the_same_each_time():
    x, fetches, step = network()
    size = tf.FIFOQueue(1, tf.int32).size()
    signature = Signature((*fetches, size, tf.py_func(pytest.fail, [], tf.int32)), (step,), (x,))
    whole = WholeStep(signature, prune(signature))
    segment = Segment(whole, nest(whole.ops, whole.fed), (x,), signature.fetches)
    facts = Facts([Fed.of(FEED)], [None], dry=True)
    first, second = (make_plan(lower(segment, facts), CpuBackend()) for _ in range(2))
    assert str(first) == str(second)
    assert (facts.sizes, facts.slots, facts.ranks) == ({}, {}, {})


def test_explaining_changes_no_variable(session):
    v = tf.Variable(np.zeros(2))
    session.explain(tf.assign(v, np.ones(3), validate_shape=False))
    state = session._environment.state
    assert (state.slots, state.resources, state.layout) == ({}, {}, 0)


def through_bytes(program, backend):
    """The plan, after a trip in which ops go by their names, and callbacks by their place in the lowered program."""
    callbacks = [a for node in program.all_nodes() for a in node.attrs if isinstance(a, Failure | HostCall)]

    class Writer(pickle.Pickler):
        def persistent_id(self, x):
            if isinstance(x, Failure | HostCall):
                return callbacks.index(x)
            return x.name if isinstance(x, tf.Operation) else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, name):
            return callbacks[name] if isinstance(name, int) else tf.get_default_graph().get_operation_by_name(name)

    file = io.BytesIO()
    Writer(file).dump(make_plan(program, backend))
    return Reader(io.BytesIO(file.getvalue())).load()


def test_a_plan_is_plain_data(expected, monkeypatch):
    monkeypatch.setattr(plan_cache, "make_plan", through_bytes)
    for got, wanted in zip(train()[0], expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-11, atol=1e-14)
