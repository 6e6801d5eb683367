"""TensorRT's conversion gives a frozen graph with the model's values."""

import pytest

import graphjit as tf
from graphjit.tf.python.compiler.tensorrt.trt_convert import create_inference_graph


@pytest.mark.parametrize("is_saved", [False, True])
def test_it_keeps_what_the_outputs_need(session, tmp_path, is_saved):
    x = tf.placeholder(tf.float32, [], "x")
    y, unused = tf.multiply(x, tf.Variable(3.0) if is_saved else 3.0, "y"), tf.exp(x, "unused")
    session.run(tf.global_variables_initializer())
    if is_saved:
        tf.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"y": y})
        graph = create_inference_graph(None, None, input_saved_model_dir=str(tmp_path / "model"))
    else:
        graph = create_inference_graph(session.graph_def, ["y:0"], max_batch_size=8)
    assert unused.op.name not in [node.name for node in graph.node]
    with tf.Graph().as_default():
        assert tf.Session().run(tf.import_graph_def(graph, {"x": tf.constant(2.0)}, ["y:0"])) == [6]


def test_another_precision_is_refused(session):
    with pytest.raises(NotImplementedError, match="FP32"):
        create_inference_graph(session.graph_def, [], precision_mode="INT8")
