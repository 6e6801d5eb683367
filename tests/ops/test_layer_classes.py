"""What graphjit's layers do beyond TensorFlow's. The conformance area layer_classes has what they share."""

import copy
import subprocess
import sys

import graphjit as tf


def test_bidirectional_keeps_functions_that_have_no_name_to_look_up():
    double, halve = (lambda x: 2 * x), (lambda x: x / 2)
    layers = tf.keras.layers
    for layer in layers.LSTM(2, double, halve), layers.RNN(layers.LSTMCell(2, double, halve)):
        both = layers.Bidirectional(layer)
        cells = both.forward_layer.cell, both.backward_layer.cell
        assert [(cell.activation, cell.recurrent_activation) for cell in cells] == [(double, halve)] * 2
        assert len({id(cell) for cell in (*cells, layer.cell)}) == 3


def test_a_layer_of_tf_layers_knows_its_calls_on_plain_tensors():
    layer, x = tf.layers.Dense(2), tf.zeros([4, 3])
    y = layer(x)
    assert (layer.input, layer.output, layer.output_shape) == (x, y, (4, 2))


def test_a_copy_of_a_cell_forgets_the_calls_and_the_weights():
    cell = tf.nn.rnn_cell.GRUCell(2)
    cell(tf.zeros([1, 3]), tf.zeros([1, 2]))
    other = copy.deepcopy(cell)
    assert (other.weights, hasattr(other, "output"), other.get_config()) == ([], False, cell.get_config())


def test_a_keras_layer_may_hold_a_cell_that_skipped_the_constructor():
    class Bare(tf.nn.rnn_cell.RNNCell):
        state_size = output_size = 2

        def __init__(self):
            pass

        def __call__(self, inputs, state, scope=None):
            return inputs + state, inputs + state

    layer = tf.keras.layers.RNN(Bare())
    assert layer(tf.zeros([1, 3, 2])).shape == [1, 2]
    assert (layer.weights, layer.losses, layer.updates) == ([], [], [])


def test_tf_layers_loads_only_the_part_of_keras_that_it_stands_on():
    source = "import sys, graphjit as tf; tf.layers.Dense(1), tf.nn.rnn_cell.GRUCell(1); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout.split()
    assert "graphjit.library.keras.core_layers" in loaded
    assert not {f"graphjit.library.keras.{name}" for name in ("layers", "datasets", "engine.network")} & set(loaded)
