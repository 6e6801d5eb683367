"""Nothing in a file becomes code, or reaches a function of this process."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from graphjit.kernels.cuda import render
from graphjit.kernels.cuda.source import Tuning
from graphjit.library.contrib.learn.preprocessing.text import VocabularyProcessor
from graphjit.library.keras.datasets import mnist

HOSTILE = "zqz'\"\n%s %n {} {0.x} @f; \\"


def through_a_file(build):
    """Gives the graph too, which keeps its functions alive."""
    with tf.Graph().as_default() as graph:
        tf.identity(build(), "y")
    return graph, tf.GraphDef.FromString(graph.as_graph_def().SerializeToString())


@pytest.mark.parametrize("token", ["pyfunc_0", "pyfunc_1", "pyfunc_", "", "os.system", HOSTILE])
@pytest.mark.parametrize("op_type", ["PyFunc", "EagerPyFunc"])
def test_a_py_func_cannot_be_reached_by_a_guess(session, token, op_type):
    calls = []
    graph, graph_def = through_a_file(lambda: tf.py_func(lambda: calls.append(1), [], tf.int64))
    assert len(graph_def.node[0].attr["token"].s) >= len("pyfunc_") + 32
    graph_def.node[0].op, graph_def.node[0].attr["token"].s = op_type, token.encode()
    tf.import_graph_def(graph_def, name="")
    with pytest.raises(tf.errors.InvalidArgumentError, match="not in this process"):
        session.run("y:0")
    assert not calls


def test_a_dataset_can_name_only_a_function_of_its_graph():
    _, graph_def = through_a_file(lambda: tf.data.Dataset.range(3).map(abs).make_initializable_iterator().get_next())
    next(node for node in graph_def.node if node.op == "MapDataset").attr["f"].func.name = "os.system"
    with pytest.raises(ValueError, match="has no function named 'os.system'"):
        tf.import_graph_def(graph_def, name="")


def test_a_file_does_not_hold_a_generator(session):
    _, graph_def = through_a_file(
        lambda: tf.data.Dataset.from_generator(lambda: [1], tf.int64).make_initializable_iterator().get_next()
    )
    tf.import_graph_def(graph_def, name="")
    with pytest.raises(tf.errors.UnimplementedError, match="not in this process"):
        session.run("MakeIterator")
        session.run("y:0")


@pytest.mark.parametrize("character", "'\"\n%{}@; \\\0")
def test_a_node_name_has_no_special_characters(character):
    with pytest.raises(ValueError, match="not a valid node name"):
        tf.import_graph_def(tf.GraphDef(node=[{"name": f"a{character}", "op": "NoOp"}]))


def test_no_text_of_a_graph_is_in_its_kernels(monkeypatch):
    def build():
        x, v = tf.placeholder(tf.float32, [None], "zqz_x"), tf.Variable(2.0, name="zqz_v")
        y = tf.check_numerics(tf.exp(x, "zqz_exp") * v, HOSTILE)
        y += tf.cast(tf.equal(tf.placeholder(tf.string, [], "zqz_text"), HOSTILE), tf.float32)
        return tf.while_loop(lambda y: tf.reduce_sum(y) < 9, lambda y: tf.concat([y, y], 0), [y], [x.shape], name="zqz")

    _, graph_def = through_a_file(build)
    for node in graph_def.node:
        if "shared_name" in node.attr:
            node.attr["shared_name"].s = HOSTILE.encode()
    tf.import_graph_def(graph_def, name="")
    monkeypatch.delenv("GRAPHJIT_INTERPRET")
    kernels = tf.Session().explain("y:0", {"zqz_x:0": [1, 2]}).kernels
    assert len(kernels) > 1
    for kernel in kernels:
        assert "zqz" not in kernel.llvm + render.render(kernel._kernel, Tuning()).text


@pytest.mark.parametrize(
    "build",
    [
        lambda: tf.check_numerics(np.nan, HOSTILE),
        lambda: tf.string_to_number(HOSTILE),
        lambda: tf.read_file(HOSTILE),
        lambda: tf.parse_single_example(b"", {HOSTILE: tf.FixedLenFeature([], tf.int64)})[HOSTILE],
    ],
)
def test_text_stays_text_in_messages(session, build):
    tf.import_graph_def(through_a_file(build)[1], name="")
    with pytest.raises(tf.errors.OpError) as caught:
        session.run("y:0")
    assert HOSTILE in caught.value.message


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


def test_an_array_of_objects_is_not_unpickled():
    np.savez("objects.npz", x_train=np.array([MakesAFolder()]))
    with pytest.raises(ValueError, match="objects.npz"):
        mnist.load_data(Path("objects.npz").absolute())
    assert not os.path.exists("made")


@pytest.mark.parametrize(
    "content",
    [
        MakesAFolder(),
        VocabularyProcessor(3, vocabulary=MakesAFolder()),
        VocabularyProcessor(3, tokenizer_fn=os.makedirs),
    ],
)
def test_a_saved_vocabulary_calls_nothing(content):
    Path("vocabulary").write_bytes(pickle.dumps(content))
    with pytest.raises(ValueError, match="from vocabulary"):
        VocabularyProcessor.restore("vocabulary")
    assert not os.path.exists("made")


def split_words(documents):
    return (np.array(document.split()) for document in documents)


@pytest.mark.parametrize("protocol", [3, 5])
def test_a_saved_vocabulary_keeps_the_programs_own_tokenizer(protocol):
    processor = VocabularyProcessor(3, tokenizer_fn=split_words).fit(["a.b c"])
    Path("vocabulary").write_bytes(pickle.dumps(processor, protocol))
    assert next(VocabularyProcessor.restore("vocabulary").transform(["c a.b d"])).tolist() == [2, 1, 0]


def test_a_vocabulary_that_has_tensorflows_names():
    content = pickle.dumps(VocabularyProcessor(2).fit(["a b"]), protocol=2)
    ours, theirs = b"graphjit.library.contrib.learn", b"tensorflow.contrib.learn.python.learn"
    assert ours in content
    Path("vocabulary").write_bytes(content.replace(ours, theirs))
    assert next(VocabularyProcessor.restore("vocabulary").transform(["b"])).tolist() == [2, 0]
