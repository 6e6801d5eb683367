"""Graphs and a SavedModel that TensorFlow 2.22 wrote give its results, also after graphjit has written them again."""

import io
import zipfile

import numpy as np
import pytest

import graphjit as tf
from tests.graph_files import newer


def _read(name):
    with zipfile.ZipFile(newer.ARCHIVE) as archive:
        data = archive.read(name)
    return list(np.load(io.BytesIO(data)).values()) if name.endswith(".npz") else tf.GraphDef.FromString(data)


def _check(graph_def, expected):
    with tf.Graph().as_default() as graph, tf.Session() as sess:
        tf.import_graph_def(graph_def, name="")
        sess.run("initialize")
        for number, actual in enumerate(sess.run([f"result_{k}:0" for k in range(len(expected))])):
            wanted = expected[number]
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), number
            np.testing.assert_allclose(actual, wanted, rtol=2e-5, atol=2e-6, err_msg=f"result {number}")
    return graph.as_graph_def()


_NAMES = [program.__name__ for program in newer.PROGRAMS]


@pytest.mark.parametrize("name", [pytest.param(x, marks=[pytest.mark.slow] * ("nested" in x)) for x in _NAMES])
def test_a_graph_gives_tensorflows_results(name):
    expected = _read(f"{name}.npz")
    _check(_check(_read(f"{name}.pb"), expected), expected)


def test_a_keras_saved_model_is_served_and_frozen(tmp_path):
    with zipfile.ZipFile(newer.ARCHIVE) as archive:
        archive.extractall(tmp_path)
    words, expected = _read("saved_model.npz")
    with tf.Graph().as_default(), tf.Session() as sess:
        meta = tf.saved_model.loader.load(sess, ["serve"], tmp_path / "saved_model")
        signature = meta.signature_def["serving_default"]
        (x,), (y,) = ([info.name for info in side.values()] for side in (signature.inputs, signature.outputs))
        np.testing.assert_allclose(sess.run(y, {x: words}), expected, rtol=1e-5)
        frozen = tf.graph_util.convert_variables_to_constants(sess, meta.graph_def, [y.partition(":")[0]])
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.import_graph_def(frozen, name="")
        np.testing.assert_allclose(sess.run(y, {x: words}), expected, rtol=1e-5)


def test_a_newer_attr_that_would_change_the_result_is_refused():
    with tf.Graph().as_default() as graph:
        tf.gather_nd([1.0], [[5]], name="picked")
    graph_def = graph.as_graph_def()
    graph_def.node[-1].attr["bad_indices_policy"].s = b""
    with tf.Graph().as_default():
        tf.import_graph_def(graph_def)
        graph_def.node[-1].attr["bad_indices_policy"].s = b"IGNORE"
        with pytest.raises(ValueError, match=r"'picked'.*'bad_indices_policy' is newer"):
            tf.import_graph_def(graph_def)
