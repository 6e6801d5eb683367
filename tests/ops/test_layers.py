"""Looking into a network made with tf.layers."""

import numpy as np
import pytest

import graphjit as tf


@pytest.fixture
def logits():
    features = tf.layers.conv2d(tf.placeholder(tf.float32, [None, 6, 6, 4]), 16, 3)
    return tf.layers.dense(tf.layers.flatten(features), 10)


def test_layers_return_tensors_and_their_weights_are_found_by_name(session, logits):
    assert isinstance(logits, tf.Tensor) and not isinstance(logits, tf.Variable)
    variables = tf.trainable_variables()
    assert [v.name for v in variables] == ["conv2d/kernel:0", "conv2d/bias:0", "dense/kernel:0", "dense/bias:0"]
    session.run(tf.global_variables_initializer())
    found = [op.values()[0] for op in session.graph.get_operations() if op.name.endswith(("/kernel", "/bias"))]
    for tensor, variable in zip(found, variables, strict=True):
        np.testing.assert_array_equal(session.run(tensor.name), session.run(variable))


@pytest.mark.parametrize("layer, fans", [("conv2d", 9 * 4 + 9 * 16), ("dense", 256 + 10)])
def test_kernels_start_glorot_uniform_and_biases_at_zero(session, layer, fans, request):
    tf.set_random_seed(1)
    request.getfixturevalue("logits")
    session.run(tf.global_variables_initializer())
    kernel, bias = session.run([f"{layer}/kernel:0", f"{layer}/bias:0"])
    limit = np.sqrt(6 / fans)
    assert 0.95 * limit < np.abs(kernel).max() <= limit
    assert kernel.std() == pytest.approx(limit / np.sqrt(3), rel=0.1)
    assert not bias.any()


def test_a_layer_builds_in_the_graph_of_its_input_and_stays_there():
    with tf.Graph().as_default() as graph:
        x = tf.ones([1, 2])
    layer = tf.layers.Dense(1)
    assert layer(x).graph is layer.kernel.graph is graph
    with pytest.raises(ValueError, match="another graph"):
        layer(tf.ones([1, 2]))
