"""Op types whose results cannot be recorded from TensorFlow on a CPU."""

import numpy as np
import pytest
from google.protobuf import text_format

import graphjit as tf


def towers(devices=2):
    with tf.Graph().as_default() as graph:
        tf.constant([1.0, 5.0], name="a"), tf.constant([3.0, 2.0], name="b")
    graph_def = graph.as_graph_def()
    nodes = [(f"{how}_{x}", "NcclAllReduce", [x], how) for how in ("sum", "max") for x in "ab"]
    for name, op_type, inputs, how in [*nodes, ("product", "NcclReduce", ["a", "b"], "prod")]:
        node = graph_def.node.add(name=name, op=op_type, input=inputs)
        node.attr["reduction"].s, node.attr["num_devices"].i, node.attr["T"].type = how.encode(), devices, 1
        if op_type == "NcclAllReduce":
            node.attr["shared_name"].s = how.encode()
    copy = "name: 'copy' op: 'NcclBroadcast' input: 'a' attr { key: 'shape' value { shape { dim { size: 2 } } } }"
    text_format.Merge(copy, graph_def.node.add())
    return graph_def


def test_nccl_nodes_combine_the_values_of_their_group():
    names = ["sum_a:0", "sum_b:0", "max_a:0", "product:0", "copy:0"]
    results = tf.Session().run(tf.import_graph_def(towers(), {"b:0": tf.constant([4.0, 2.0])}, names))
    np.testing.assert_array_equal(results, [[5, 7], [5, 7], [4, 5], [4, 10], [1, 5]])


def test_an_all_reduce_that_lacks_a_member_is_refused():
    with pytest.raises(ValueError, match="3 devices, but the graph has 2"):
        tf.import_graph_def(towers(3))


def test_abort_fails_the_run_and_only_in_a_branch_that_is_taken():
    def abort():
        with tf.control_dependencies([tf.raw_ops.Abort(error_msg="too hot")]):
            return tf.constant(0)

    flag, session = tf.placeholder(tf.bool, []), tf.Session()
    result = tf.cond(flag, abort, lambda: tf.constant(1))
    assert session.run(result, {flag: False}) == 1
    with pytest.raises(tf.errors.AbortedError, match="too hot"):
        session.run(result, {flag: True})


def test_contrast_of_float_images_follows_the_formula():
    """TensorFlow 1.14 gives zeros for float32 images, and follows the formula for the other dtypes."""
    with tf.Graph().as_default() as graph:
        inputs = [tf.constant(x).op.name for x in ([[[0.0], [1.0]], [[2.0], [3.0]]], 1.5, 1.0, 9.0)]
    graph_def = graph.as_graph_def()
    graph_def.node.add(name="y", op="AdjustContrast", input=inputs).attr["T"].type = 1
    (y,) = tf.import_graph_def(graph_def, return_elements=["y:0"])
    np.testing.assert_allclose(tf.Session().run(y).ravel(), [1, 1, 2.25, 3.75])


def test_tile_grad_sums_the_tiles():
    """TensorFlow 1.14 cannot run the type: its kernel asks for an attr that the op does not have."""
    x = np.arange(24, dtype=np.float32).reshape(4, 6)
    with tf.Graph().as_default() as graph:
        inputs = [tf.constant(x).op.name, tf.constant([2, 3]).op.name]
    graph_def = graph.as_graph_def()
    graph_def.node.add(name="y", op="TileGrad", input=inputs).attr["T"].type = 1
    (y,) = tf.import_graph_def(graph_def, return_elements=["y:0"])
    np.testing.assert_array_equal(tf.Session().run(y), x.reshape(2, 2, 3, 2).sum((0, 2)))
