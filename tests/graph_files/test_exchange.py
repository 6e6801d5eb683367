"""Files go both ways between graphjit and the real TensorFlow 1.14."""

import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from graphjit.formats import protos
from graphjit.formats.attrs import op_def, read_attr
from graphjit.graph import registry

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
        """Other tests register types of their own. A dataset's ops are not exchanged, as docs/datasets.md says."""
        module = type(rules).__module__
        for_datasets = module.startswith("graphjit.ops.data") or "erialize" in name and "Sparse" in name
        return module.startswith("graphjit.") and not name.startswith("Test") and not for_datasets

    ours = [op_def(rules) for name, rules in registry.registered().items() if is_ours(name, rules)]
    assert len(ours) > 300
    assert [x.name for x in ours if x.name not in theirs or facts(x) != facts(theirs[x.name])] == []
