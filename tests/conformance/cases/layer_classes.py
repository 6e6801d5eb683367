"""The layers of `tf.layers` and the RNN cells are Keras layers, with configs, weights, masks and metrics."""

import numpy as np

from kit import arr, fed, feeds, names, raised, run, run_fixed

LAYERS = """
Layer(); Dense(2, "relu", kernel_regularizer="l2", trainable=False); Dropout(0.25, seed=3); Flatten(); BatchNormalization(axis=1)
Conv1D(2, 3, padding="same"); Conv2D(2, 3, dilation_rate=2); Conv3D(2, 1); Conv2DTranspose(2, 3, 2); Conv3DTranspose(2, 3)
SeparableConv1D(2, 3); SeparableConv2D(2, 3, depth_multiplier=2); MaxPooling1D(2, 1); MaxPooling2D(2, 2); MaxPooling3D(2, 2)
AveragePooling1D(2, 2); AveragePooling2D(3, 2, "same"); AveragePooling3D(2, 2)
"""
CELLS = """
BasicRNNCell(2, tf.nn.relu); GRUCell(2, bias_initializer=tf.ones_initializer()); BasicLSTMCell(2, 0.5, name="memory")
LSTMCell(3, True, 2.0, num_proj=2)
"""


def _each(tf, module, texts):
    known = dict({name: getattr(module, name) for name in dir(module)}, tf=tf)
    return {text: eval(text, known) for text in texts.strip().replace("\n", "; ").split("; ")}


def _plain(value):
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return float(value) if isinstance(value, (np.ndarray, np.generic)) else value


def _with_copy(layer):
    config = _plain(layer.get_config())
    return [config, _plain(type(layer).from_config(layer.get_config()).get_config()) == config]


def each_layer_subclasses_that_of_keras(tf, tmp):
    found = {}
    for text, layer in _each(tf, tf.layers, LAYERS).items():
        of_keras = getattr(tf.keras.layers, type(layer).__name__)
        kinds = [isinstance(layer, of_keras), isinstance(layer, tf.layers.Layer), issubclass(of_keras, tf.layers.Layer)]
        found[text] = kinds + [layer.supports_masking, layer.dynamic, layer.stateful, layer.metrics]
    return found


def cells_are_keras_layers(tf, tmp):
    rnn = tf.nn.rnn_cell
    cells = list(_each(tf, rnn, CELLS).values())
    cells += [rnn.MultiRNNCell(cells[:2]), rnn.DropoutWrapper(cells[0]), rnn.ResidualWrapper(cells[0])]
    kinds = [[isinstance(cell, tf.keras.layers.Layer), isinstance(cell, tf.layers.Layer)] for cell in cells]
    return kinds, [_plain(cell.get_config()) for cell in cells[-3:]]


def configs_of_layers(tf, tmp):
    return {text: _with_copy(layer) for text, layer in _each(tf, tf.layers, LAYERS).items()}


def configs_of_cells(tf, tmp):
    return {text: _with_copy(cell) for text, cell in _each(tf, tf.nn.rnn_cell, CELLS).items()}


def deserialize_gives_the_class_of_keras(tf, tmp):
    made = tf.keras.layers.deserialize(tf.keras.layers.serialize(tf.layers.Dense(2, name="given")))
    return type(made) is tf.keras.layers.Dense, made.name, made.units


def weights_are_read_and_set(tf, tmp):
    layer, cell = tf.layers.Dense(2, kernel_initializer="ones"), tf.nn.rnn_cell.BasicRNNCell(2)
    y, _ = cell(layer(fed(tf, arr(2, 3))), tf.zeros([2, 2]))
    with tf.Session() as sess:
        before = layer.get_weights()  # it initialises the variables
        layer.set_weights([arr(3, 2), arr(2)])
        cell.set_weights([arr(4, 2), arr(2)])
        return before, layer.get_weights(), sess.run(y, feeds(tf)), raised(tf, lambda: layer.set_weights([arr(2)]))


def weights_given_to_the_constructor(tf, tmp):
    with tf.Session() as sess:
        return sess.run(tf.layers.Dense(2, weights=[arr(3, 2), arr(2)])(fed(tf, arr(2, 3))), feeds(tf))


def inputs_and_outputs(tf, tmp):
    layer, first, second = tf.layers.Dense(2), tf.keras.Input([3]), tf.keras.Input([4, 3])
    unconnected = hasattr(layer, "input"), hasattr(layer, "output")
    y = layer(first)
    found = [layer.input is first, layer.output is y, layer.input_shape, layer.output_shape, layer.output_mask]
    z = layer(second)
    return unconnected, found, layer.get_output_at(1) is z, layer.get_input_shape_at(1), layer.get_output_shape_at(1)


def masks_pass_through(tf, tmp):
    class Total(tf.layers.Layer):
        def call(self, x, mask=None):
            return tf.reduce_sum(x * tf.cast(mask, x.dtype)[..., None], 1)

        def compute_mask(self, inputs, mask=None):
            return None

    words = fed(tf, np.int32([[1, 2, 0], [3, 0, 0]]))
    x = tf.keras.layers.Embedding(4, 3, mask_zero=True)(words)
    x = tf.layers.batch_normalization(tf.layers.dropout(tf.layers.dense(x, 2)))
    return run_fixed(tf, [Total()(x), tf.keras.layers.GlobalAveragePooling1D()(x)])


def nested_layers_count_only_in_keras(tf, tmp):
    found = []
    for base in tf.layers.Layer, tf.keras.layers.Layer:

        class Block(base):
            def __init__(self):
                super().__init__()
                self.dense, self.norm = tf.layers.Dense(2, kernel_regularizer=tf.nn.l2_loss), tf.layers.BatchNormalization()

            def call(self, x):
                return self.norm(self.dense(x), training=True)

        block = Block()
        block(fed(tf, arr(2, 3)))
        found.append([names(block.weights), len(block.losses), len(block.updates)])
    return found, len(tf.losses.get_regularization_losses()), len(tf.get_collection(tf.GraphKeys.UPDATE_OPS))


def a_layer_in_time_distributed(tf, tmp):
    layer = tf.keras.layers.TimeDistributed(tf.layers.Dense(2))
    return run_fixed(tf, layer(fed(tf, arr(2, 3, 4), [None, 3, 4]))), names(layer.weights)


def metrics_keep_a_running_mean(tf, tmp):
    class Watched(tf.layers.Layer):
        def call(self, x):
            self.add_metric(tf.square(x), aggregation="mean", name="energy")
            return 2 * x

    layer = Watched()
    layer(fed(tf, arr(2, 3)))
    (mean,) = layer.metrics
    update = mean.update_state(fed(tf, arr(4, seed=1)))
    with tf.Session() as sess:
        mean.reset_states()
        sess.run(update, feeds(tf))
        sess.run(mean.update_state([5.0]))
        value = sess.run(mean.result())
    refused = raised(tf, lambda: layer.add_metric(tf.ones([]), aggregation="sum", name="total"))
    return mean.name, value, names(layer.weights), names(tf.global_variables() + tf.local_variables()), refused


def volumes_with_output_padding(tf, tmp):
    layer = tf.keras.layers.Conv3DTranspose(2, 3, 2, "same", 1)
    return run_fixed(tf, layer(fed(tf, arr(1, 2, 2, 2, 1)))), _with_copy(layer)


def bidirectional_copies_by_the_config(tf, tmp):
    class Decay(tf.keras.layers.Layer):
        state_size = 2

        def __init__(self, rate, **kwargs):
            super().__init__(**kwargs)
            self.rate = rate

        def call(self, x, states):
            total = self.rate * states[0] + x
            return total, [total]

    class Described(Decay):
        def get_config(self):
            return dict(super().get_config(), rate=self.rate)

    layers = tf.keras.layers
    y = layers.Bidirectional(layers.RNN(Described(0.5)))(fed(tf, arr(2, 3, 2)))
    return run(tf, y), raised(tf, lambda: layers.Bidirectional(layers.RNN(Decay(0.5))), "rate")
