"""What Keras layers tell of their settings, Lambda's variables and shapes, and the learning phase."""

import numpy as np

from kit import arr, fed, feeds, names, run, session

LAYERS = """
Dense(2, "relu", kernel_regularizer=l2(0.5), kernel_constraint="non_neg", input_shape=[3]); Flatten(); Dropout(0.5, seed=1)
SpatialDropout1D(0.5); SpatialDropout2D(0.5); GaussianNoise(0.5); Masking(); Embedding(5, 2); Reshape([2, 3]); Permute([2, 1]); RepeatVector(2)
Activation("tanh"); ReLU(6.0); LeakyReLU(0.5); ELU(); ThresholdedReLU(); Softmax(); PReLU(shared_axes=1)
Conv1D(2, 3); Conv2D(2, 3, padding="same"); Conv3D(2, 3); Conv2DTranspose(2, 3); SeparableConv2D(2, 3); DepthwiseConv2D(3)
BatchNormalization(); BatchNormalization(renorm=True); LayerNormalization(); MaxPooling1D(); AveragePooling2D(); GlobalMaxPooling2D()
UpSampling1D(); UpSampling2D(); UpSampling3D(); ZeroPadding1D(); ZeroPadding2D(); Cropping1D(); Cropping2D(); Add(); Concatenate(); Dot(1)
SimpleRNN(2); GRU(2, reset_after=True); LSTM(2, return_sequences=True); LSTMCell(2); RNN(GRUCell(2)); RNN([SimpleRNNCell(2)])
Bidirectional(SimpleRNN(2)); TimeDistributed(Dense(2)); InputLayer([2]); Layer()
"""


def _as_json(value):
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_as_json(item) for item in value]
    return float(value) if isinstance(value, (np.ndarray, np.generic, int)) else value


def configs(tf, tmp):
    known = dict({name: getattr(tf.keras.layers, name) for name in dir(tf.keras.layers)}, l2=tf.keras.regularizers.l2)
    found = {}
    for text in LAYERS.strip().replace("\n", "; ").split("; "):
        layer = eval(text, known)
        copy = type(layer).from_config(layer.get_config())
        found[text] = [_as_json(layer.get_config()), _as_json(copy.get_config()) == _as_json(layer.get_config())]
    return found


def config_of_a_subclass(tf, tmp):
    class Scale(tf.keras.layers.Layer):
        def __init__(self, by, **kwargs):
            super().__init__(**kwargs)
            self.by = by

        def call(self, x):
            return x * self.by

        def get_config(self):
            return dict(super().get_config(), factor=self.by)

        @classmethod
        def from_config(cls, config):
            return cls(config.pop("factor"), **config)

    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Dense(2, kernel_initializer="ones", input_shape=[3]), Scale(3.0)])
    model.layers[1].by = 4.0
    copy = tf.keras.Sequential.from_config(model.get_config(), {"Scale": Scale})
    return _as_json(model.get_config()), names(copy.weights), copy.predict(arr(2, 3))


def lambda_keeps_its_variables(tf, tmp):
    layer = tf.keras.layers.Lambda(lambda x: x * tf.Variable(2.0, name="by") + tf.get_variable("plus", initializer=1.0))
    with tf.variable_scope("", reuse=tf.AUTO_REUSE):
        outputs = [layer(fed(tf, arr(2, 3, seed=k))) for k in range(2)]
    with session(tf) as sess:
        layer.set_weights([np.float32(5), np.float32(7)])
        return names(layer.trainable_weights), names(tf.global_variables()), sess.run(outputs, feeds(tf))


def lambda_output_shapes(tf, tmp):
    Lambda, opaque = tf.keras.layers.Lambda, lambda x: tf.py_func(lambda v: v, [x], tf.float32)
    shapes = [Lambda(opaque, given).compute_output_shape((4, 3)) for given in [(5, 6), lambda shape: shape + (2,)]]
    shapes += Lambda(opaque, [(1,), (2, 2)]).compute_output_shape([(None, 3), (None, 4)])
    spread = tf.keras.layers.TimeDistributed(Lambda(opaque, (2, 2)))(fed(tf, arr(2, 3, 4), [None, 3, 4]))
    return [shape.as_list() for shape in shapes], spread.shape.as_list(), run(tf, spread)


def training_of_none_is_the_learning_phase(tf, tmp):
    x = fed(tf, arr(4, 3))
    layers = lambda: [tf.layers.dropout(x, seed=1, training=None), tf.layers.batch_normalization(x, training=None)]
    outputs, phase = layers(), tf.keras.backend.learning_phase()
    tf.keras.backend.set_learning_phase(1)
    outputs += layers() + [tf.layers.dropout(x), tf.layers.Dropout()(x)]
    with session(tf) as sess:
        return [sess.run(outputs, {**feeds(tf), **extra}) for extra in ({}, {phase: True})]
