"""The workloads as TensorFlow 1.x programs. graphjit and TensorFlow run this same text."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from ..workloads import ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON, LAYER_NORM_EPSILON, VISCOSITY, Workload
from . import Model, affine, dense_layers, regression

tf.disable_v2_behavior()


def classifier(weights: Any, x: Any, labels: Any) -> Any:
    logits = dense_layers(weights, x, affine, tf.nn.relu)
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=labels, logits=logits))


def convnet(weights: Any, x: Any, labels: Any) -> Any:
    for filters, bias in (weights[0:2], weights[2:4]):
        x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, filters, [1, 1, 1, 1], "SAME"), bias))
        x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    return classifier(weights[4:], tf.reshape(x, [-1, int(weights[4].shape[0])]), labels)


def burgers(weights: Any, x: Any, t: Any, observed: Any) -> Any:
    u = dense_layers(weights, tf.concat([x, t], 1), affine, tf.tanh)
    u_x, u_t = tf.gradients(u, [x, t])
    (u_xx,) = tf.gradients(u_x, x)
    return tf.reduce_mean(tf.square(u_t + u * u_x - VISCOSITY * u_xx)) + tf.reduce_mean(tf.square(u - observed))


def _gelu(x: Any) -> Any:
    return 0.5 * x * (1 + tf.tanh(float(np.sqrt(2 / np.pi)) * (x + 0.044715 * x * x * x)))


def _layer_norm(x: Any, scale: Any, offset: Any) -> Any:
    mean, variance = tf.nn.moments(x, [1], keep_dims=True)
    return (x - mean) * tf.rsqrt(variance + LAYER_NORM_EPSILON) * scale + offset


def chain(weights: Any, x: Any) -> Any:
    return tf.nn.softmax(_layer_norm(_gelu(x), *weights) * tf.sigmoid(x))


class _Cell:
    """What BasicLSTMCell computes, which TensorFlow 2 no longer has."""

    def __init__(self, weights: Any) -> None:
        self.kernel, self.bias = weights[:2]
        self.output_size = int(self.bias.shape[0]) // 4
        self.state_size = (self.output_size, self.output_size)

    def zero_state(self, batch: Any, dtype: Any) -> Any:
        return tuple(tf.zeros([batch, size], dtype) for size in self.state_size)

    def __call__(self, x: Any, state: Any) -> Any:
        gates = tf.nn.bias_add(tf.matmul(tf.concat([x, state[1]], 1), self.kernel), self.bias)
        admit, keep, candidate, show = tf.split(gates, 4, axis=1)
        memory = state[0] * tf.sigmoid(keep) + tf.sigmoid(admit) * tf.tanh(candidate)
        output = tf.tanh(memory) * tf.sigmoid(show)
        return output, (memory, output)


def unrolled(weights: Any, x: Any, labels: Any) -> Any:
    outputs, _ = tf.nn.static_rnn(_Cell(weights), tf.unstack(x, axis=1), dtype=tf.float32)
    return classifier(weights[2:], outputs[-1], labels)


def looped(weights: Any, x: Any, labels: Any) -> Any:
    _, state = tf.nn.dynamic_rnn(_Cell(weights), x, dtype=tf.float32)
    return classifier(weights[2:], state[1], labels)


def attention(weights: Any, x: Any, target: Any) -> Any:
    length, (width, _, heads, size) = int(x.shape[1]), weights[4].shape.as_list()
    x = tf.reshape(x, [-1, width])
    joint = tf.matmul(_layer_norm(x, *weights[0:2]), tf.reshape(weights[4], [width, -1]))
    q, k, v = tf.unstack(tf.transpose(tf.reshape(joint, [-1, length, 3, heads, size]), [2, 0, 3, 1, 4]))
    mixed = tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * size**-0.5), v)
    x += affine(tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [-1, width]), *weights[5:7])
    x += dense_layers(weights[7:], _layer_norm(x, *weights[2:4]), affine, _gelu)
    return tf.reduce_mean(tf.square(x - tf.reshape(target, [-1, width])))


def product(weights: Any, x: Any, flip_a: bool, flip_b: bool) -> Any:
    return tf.matmul(x, weights[0], flip_a, flip_b)


_ALL: list[Any] = [regression, classifier, convnet, unrolled, looped, burgers, chain, attention, product]
FORMULAS = {formula.__name__: formula for formula in _ALL}


def build(workload: Workload, variant: str) -> Model:
    # XLA leaves updates of ref variables outside its clusters.
    weights = [tf.Variable(value, use_resource=variant == "xla") for value in workload.weights]
    if workload.through_dataset:
        batches = tf.data.Dataset.from_tensor_slices(tuple(workload.rows or ())).repeat().batch(len(workload.inputs[0]))
        inputs = tf.data.make_one_shot_iterator(batches).get_next()
    else:
        inputs = [tf.placeholder(x.dtype, [None, *x.shape[1:]] if x.ndim else []) for x in workload.inputs]
    fetches = [FORMULAS[workload.formula](weights, *inputs, **workload.settings)]
    if workload.optimizer:
        optimizer = tf.train.GradientDescentOptimizer(workload.learning_rate)
        if workload.optimizer == "adam":
            optimizer = tf.train.AdamOptimizer(workload.learning_rate, ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON)
        if variant == "horovod":
            optimizer = importlib.import_module("horovod.tensorflow").DistributedOptimizer(optimizer)
        fetches.append(optimizer.minimize(fetches[0]))
    initializer, session = tf.global_variables_initializer(), tf.Session()
    session.run(initializer)
    feeds = {} if workload.through_dataset else dict(zip(inputs, workload.inputs))

    def require_xla() -> None:
        metadata = tf.RunMetadata()
        session.run(fetches, feeds, tf.RunOptions(output_partition_graphs=True), metadata)
        if not any("Xla" in node.op for graph in metadata.partition_graphs for node in graph.node):
            raise RuntimeError("this TensorFlow compiled nothing with XLA")

    model = Model(
        step=lambda *values: session.run(fetches, dict(zip(inputs, values)))[0],
        weights=lambda: session.run(weights),
        reset=lambda: session.run(initializer),
    )
    if workload.through_dataset:
        model.step, model.reads_rows = lambda *_: session.run(fetches)[0], True
    if variant == "xla":
        model.verify = require_xla
    if tf.__name__ == "graphjit.tf":
        model.count_kernels = lambda: len(session.explain(fetches, feeds).kernels)
    return model
