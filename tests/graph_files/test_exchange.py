"""Files go both ways between graphjit and the real TensorFlow 1.14."""

import runpy
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from graphjit.formats import protos
from graphjit.formats.attrs import op_def, read_attr
from graphjit.graph import registry
from graphjit.library.functions.defun import Defun
from tests.graph_files import newer

SCRIPT = str(Path(__file__).with_name("exchange.py"))


@pytest.fixture
def tensorflow(tf1_python):
    def run(*arguments):
        done = subprocess.run([tf1_python, *map(str, arguments)], capture_output=True, timeout=300)
        assert done.returncode == 0, done.stderr.decode()[-3000:]
        return done.stdout

    return run


@pytest.mark.slow
@pytest.mark.parametrize("writer", ["graphjit", "tensorflow"])
def test_the_other_side_resumes_training_and_serves_with_the_same_results(tensorflow, tmp_path, writer):
    main = runpy.run_path(SCRIPT)["main"]
    for side in "write", "read":
        if (side == "write") == (writer == "graphjit"):
            main("graphjit", side, str(tmp_path))
        else:
            tensorflow(SCRIPT, "tensorflow", side, tmp_path)
    with np.load(tmp_path / "write.npz") as written, np.load(tmp_path / "read.npz") as read:
        assert sorted(written) == sorted(read) and written["dense global_step:0"] == 3
        for key in written:
            np.testing.assert_allclose(read[key], written[key], rtol=2e-4, atol=2e-5, err_msg=key)


def test_tensorflow_takes_the_same_next_adam_step(tensorflow, session, tmp_path):
    weights = tf.Variable([1.0, -2.0, 3.0], name="weights")
    step = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(weights**4), name="step")
    session.run(tf.global_variables_initializer())
    session.run(step)
    path = tf.train.Saver().save(session, tmp_path / "model")
    session.run(step)
    program = """if True:
        import sys, tensorflow as tf
        with tf.Session() as session:
            tf.train.import_meta_graph(sys.argv[1] + ".meta").restore(session, sys.argv[1])
            session.run("step")
            print(*session.run(tf.trainable_variables()[0]))
    """
    theirs = np.array(tensorflow("-c", program, path).split(), float)
    np.testing.assert_allclose(session.run(weights), theirs, rtol=1e-6)


def test_op_types_have_tensorflows_arguments_attrs_and_defaults(tensorflow):
    program = """if True:
        import sys, tensorflow
        from tensorflow.contrib.seq2seq import gather_tree
        from tensorflow.core.framework.op_def_pb2 import OpList
        from tensorflow.python.framework.op_def_registry import get_registered_ops
        sys.stdout.buffer.write(OpList(op=get_registered_ops().values()).SerializeToString())
    """
    theirs = {signature.name: signature for signature in protos.OpList.FromString(tensorflow("-c", program)).op}

    def facts(signature):
        attrs = {
            attr.name: (attr.type, attr.HasField("default_value") and repr(read_attr(attr.default_value)))
            for attr in signature.attr
        }
        return list(signature.input_arg), list(signature.output_arg), attrs

    def is_ours(name, rules):
        """Other tests register types of their own. Horovod's are not TensorFlow's, and datasets hold Python values."""
        module = type(rules).__module__
        for_datasets = module.startswith("graphjit.ops.data") or "erialize" in name and "Sparse" in name
        is_horovod = module == "graphjit.ops.collectives"
        return module.startswith("graphjit.") and not (name.startswith("Test") or for_datasets or is_horovod)

    ours = [op_def(rules) for name, rules in registry.registered().items() if is_ours(name, rules)]
    assert len(ours) > 300
    differing = [x.name for x in ours if x.name not in theirs or facts(x) != facts(theirs[x.name])]
    assert not differing, " ".join(differing)


_RUN_RESULTS = """if True:
    import sys, numpy as np, tensorflow as tf
    for path in sys.argv[1:]:
        with tf.Graph().as_default() as graph, tf.Session() as session:
            tf.import_graph_def(tf.GraphDef.FromString(open(path, "rb").read()), name="")
            session.run("initialize")
            names = [op.name for op in graph.get_operations() if op.name.startswith("result_")]
            np.savez(path + ".npz", *session.run(["result_%d:0" % k for k in range(len(names))]))
"""


@pytest.mark.slow
def test_tensorflow_1_runs_what_was_imported_from_tensorflow_2(tensorflow, tmp_path):
    names = [program.__name__ for program in newer.PROGRAMS]
    with zipfile.ZipFile(newer.ARCHIVE) as archive:
        archive.extractall(tmp_path)
    for name in names:
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(tf.GraphDef.FromString((tmp_path / f"{name}.pb").read_bytes()), name="")
        tf.train.write_graph(graph, tmp_path, f"{name}.again", as_text=False)
    tensorflow("-c", _RUN_RESULTS, *[tmp_path / f"{name}.again" for name in names])
    for name in names:
        with np.load(tmp_path / f"{name}.npz") as wanted, np.load(tmp_path / f"{name}.again.npz") as actual:
            for key in wanted:
                np.testing.assert_allclose(actual[key], wanted[key], rtol=1e-4, atol=1e-5, err_msg=f"{name} {key}")


def test_tensorflow_runs_our_functions_and_datasets(tensorflow, session, tmp_path):
    scale, shift = tf.Variable(3, dtype=tf.int64, use_resource=True), tf.Variable(2, dtype=tf.int64)
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.int64([3]), np.int64([50])), 0)
    inner = Defun(tf.int64)(lambda n: n * scale)
    outer = Defun(tf.int64)(lambda n: (inner(n) + 1, tf.while_loop(lambda k: k < 9, lambda k: k * 2 + 1, [n])))
    numbers = tf.data.Dataset.range(6).map(lambda n: outer(n)[0] + shift + table.lookup(n)).filter(lambda n: n > 3)
    iterator = numbers.flat_map(lambda n: tf.data.Dataset.range(n, n + 2)).batch(9).make_initializable_iterator()
    with tf.control_dependencies([tf.global_variables_initializer(), tf.tables_initializer()]):
        tf.group(iterator.make_initializer(numbers.batch(9)), name="initialize")
    results = [iterator.get_next(), *outer(tf.constant(2, tf.int64))]
    results = [tf.identity(x, f"result_{k}") for k, x in enumerate(results)]
    path = tf.train.write_graph(session.graph, tmp_path, "graph.pb", as_text=False)
    tensorflow("-c", _RUN_RESULTS, path)
    session.run("initialize")
    with np.load(f"{path}.npz") as theirs:
        for ours, key in zip(session.run(results), theirs, strict=True):
            np.testing.assert_array_equal(theirs[key], ours)
